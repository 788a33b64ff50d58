package kernel

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/manymodes/manymodes/internal/env"
	"github.com/manymodes/manymodes/internal/store"
)

func (a app) cacheCommand() *cobra.Command {
	list := func(*cobra.Command, []string) error { return a.listCache() }
	cmd := &cobra.Command{Use: "cache", Short: "List and prune cached results and checkpoints", Args: cobra.NoArgs, RunE: list}
	var o pruneOptions
	prune := &cobra.Command{
		Use:   "prune",
		Short: "Remove the least recently used entries",
		Long: `Remove the least recently used entries, until the rest fit in the cache's limit or as the flags say.
What is removed is computed again when a cell next needs it.`,
		Example: "  manymodes cache prune --keep 2GB\n  manymodes cache prune --older-than 30d",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.pruneCache(o) },
	}
	prune.Flags().StringVar(&o.keep, "keep", "", "the `SIZE` to come down to, such as 500MB (default: the cache's limit)")
	prune.Flags().StringVar(&o.olderThan, "older-than", "", "also remove what has not been used for this `TIME`, such as 12h or 30d")
	prune.Flags().BoolVar(&o.all, "all", false, "remove every entry")
	prune.Flags().BoolVarP(&o.dryRun, "dry-run", "n", false, "only list what would be removed")
	prune.MarkFlagsMutuallyExclusive("all", "keep")
	prune.MarkFlagsMutuallyExclusive("all", "older-than")
	cmd.AddCommand(prune, &cobra.Command{Use: "list", Short: "List the entries, the most recently used first", Args: cobra.NoArgs, RunE: list})
	return cmd
}

func (a app) listCache() error {
	limit, err := env.CacheLimit()
	if err != nil {
		return err
	}
	entries, err := store.List(env.Cache())
	if err != nil {
		return err
	}
	a.listEntries(entries)
	bound := "There is no limit"
	if limit < math.MaxInt64 {
		bound = "The limit is " + sizeText(limit)
	}
	a.say("%s holds %s. %s (%s).", env.Cache(), entriesText(entries), bound, env.CacheLimitVar)
	return nil
}

func (a app) listEntries(entries []store.Entry) {
	if len(entries) == 0 {
		return
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "LAST USED\tSIZE\tKIND\tWHAT")
	for _, e := range entries {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", humanize.Time(e.Used), sizeText(e.Bytes), e.Kind(), strings.Join(strings.Fields(e.Label()), " "))
	}
	_, _ = fmt.Fprintln(table)
	_ = table.Flush()
}

func sizeText(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

func entriesText(entries []store.Entry) string {
	if len(entries) == 1 {
		return "1 entry, of " + sizeText(store.Total(entries))
	}
	return fmt.Sprintf("%d entries, of %s", len(entries), sizeText(store.Total(entries)))
}

type pruneOptions struct {
	keep, olderThan string
	all, dryRun     bool
}

// choose returns the entries to remove, which are the last of the list.
func (o pruneOptions) choose(entries []store.Entry) ([]store.Entry, error) {
	if o.all {
		return entries, nil
	}
	limit, err := env.CacheLimit()
	if o.keep != "" {
		limit, err = env.ParseSize(o.keep)
	}
	if err != nil {
		return nil, err
	}
	kept := entries[:len(entries)-len(store.Beyond(entries, limit))]
	if o.olderThan != "" {
		age, err := parseAge(o.olderThan)
		if err != nil {
			return nil, err
		}
		if first := slices.IndexFunc(kept, func(e store.Entry) bool { return time.Since(e.Used) > age }); first >= 0 {
			kept = kept[:first]
		}
	}
	return entries[len(kept):], nil
}

func parseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(text)
	if number, ok := strings.CutSuffix(text, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		age = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || age < 0 {
		return 0, fmt.Errorf("--older-than %s: write a time such as 90m, 12h or 30d", text)
	}
	return age, nil
}

func (a app) pruneCache(o pruneOptions) error {
	entries, err := store.List(env.Cache())
	if err != nil {
		return err
	}
	surplus, err := o.choose(entries)
	if err != nil {
		return err
	}
	if o.dryRun {
		a.listEntries(surplus)
		a.say("Would remove %s.", entriesText(surplus))
		return nil
	}
	for _, e := range surplus {
		err = errors.Join(err, e.Remove())
	}
	if store.RemoveDrafts(env.Cache()); err != nil {
		return err
	}
	a.say("Removed %s. Kept %s.", entriesText(surplus), entriesText(entries[:len(entries)-len(surplus)]))
	return nil
}
