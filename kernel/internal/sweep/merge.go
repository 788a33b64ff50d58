package sweep

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/results"
	"github.com/manymodes/manymodes/learn"
)

// An outcome is what a job has left in its folder.
type outcome struct {
	results.Report
	job     Job
	failure string // "" if it ran to its end
}

func (p Plan) outcome(job Job) outcome {
	o := outcome{job: job}
	switch err := readJSON(p.file(job, resultsFile), &o); {
	case err != nil || len(o.Notebooks) == 0:
		o.failure = "it has not finished"
	case !o.Notebooks[0].OK:
		o.failure = cmp.Or(o.Notebooks[0].Error, "it failed")
	}
	return o
}

// A Report is the content of a sweep's results.json.
type Report results.Sweep

// A Pool merges the AIS runs in some files of mcmc.LogZ.
type Pool func(files []string) (learn.Estimate, error)

// Merge combines the jobs that differ only in their seed. A setting with a failed job has no result,
// since the seeds that survive are not a fair sample.
func (p Plan) Merge(pool Pool) Report {
	report := Report{Scale: p.Jobs[0].Setup.Scale, Jobs: len(p.Jobs), Failed: []results.Failure{}, Results: []results.Merged{}, Varied: append([]string{}, p.Varied...)}
	var settings, backends []string
	groups := map[string][]outcome{}
	for _, job := range p.Jobs {
		o := p.outcome(job)
		if o.failure != "" {
			report.Failed = append(report.Failed, results.Failure{Job: p.Title(job), Error: o.failure, Log: p.file(job, logFile)})
		} else {
			backends = addNew(backends, o.Backend)
		}
		setting := fmt.Sprintf("%q %q", job.Notebook.Name, job.params(p.Varied...))
		settings, groups[setting] = addNew(settings, setting), append(groups[setting], o)
	}
	report.Backend = strings.Join(backends, ", ")
	for _, setting := range settings {
		if group := groups[setting]; !slices.ContainsFunc(group, func(o outcome) bool { return o.failure != "" }) {
			report.Results = append(report.Results, p.mergeGroup(group, pool)...)
		}
	}
	return report
}

func addNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func (p Plan) mergeGroup(group []outcome, pool Pool) (merged []results.Merged) {
	var ids []string
	parts, shards := map[string][]results.Entry{}, map[string][]string{}
	for _, o := range group {
		for _, r := range o.Results {
			ids, parts[r.ID] = addNew(ids, r.ID), append(parts[r.ID], r)
			shard := p.file(o.job, results.ShardName(r.ID))
			if _, err := os.Stat(shard); err == nil {
				shards[r.ID] = append(shards[r.ID], shard)
			}
		}
	}
	params := map[string]string{}
	for _, param := range group[0].job.params(p.Varied...) {
		params[param.Name] = param.Value
	}
	for _, id := range ids {
		r := combine(parts[id])
		r.Notebook, r.Params = group[0].job.Notebook.Name, params
		if files := shards[id]; len(files) > 1 && len(files) == len(parts[id]) {
			if pooled, err := pool(files); err != nil {
				warn(&r, "the AIS runs are not pooled, so this is the mean of the jobs' log Z: %v", err)
			} else {
				r.Method, r.Value, r.StdErr, r.Warnings = "pooled", pooled.Value, pooled.StdErr, addNew([]string{}, pooled.Warnings...)
			}
		}
		if len(parts[id]) < len(group) {
			warn(&r, "only %d of the %d jobs recorded this", len(parts[id]), len(group))
		}
		merged = append(merged, r)
	}
	return merged
}

func warn(r *results.Merged, format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// combine takes the mean over jobs. Its error is that of the mean, from the spread between the jobs.
// A job's own error may be common to all, as a test set's is, so a warning says when that is larger.
// A claim's error includes both.
func combine(parts []results.Entry) results.Merged {
	r := results.Merged{Entry: parts[0], Method: "single"}
	r.Warnings = []string{}
	var sets []string
	held, ownError := 0, 0.0
	for _, part := range parts {
		r.Values, r.Warnings, sets = append(r.Values, part.Value), addNew(r.Warnings, part.Warnings...), addNew(sets, part.Data)
		ownError += part.StdErr / float64(len(parts))
		if part.Holds != nil && *part.Holds {
			held++
		}
	}
	if len(parts) == 1 {
		return r
	}
	if r.Method = "mean"; r.Holds != nil {
		if r.Entry = results.OverSeeds(parts); held > 0 && held < len(parts) {
			warn(&r, "the claim holds for %d of the %d seeds", held, len(parts))
		}
	} else if slices.Min(r.Values) < slices.Max(r.Values) {
		mean := learn.Mean(r.Values)
		r.Value, r.StdErr = mean.Value, mean.StdErr
		if spread := mean.StdErr * math.Sqrt(float64(len(parts))); ownError > 3*spread {
			warn(&r, "the error is from the spread between seeds, and leaves out each job's own error of about %.2g", ownError)
		}
	} else if ownError > 0 {
		warn(&r, "every seed gave the same value, so the error is that of one job")
	}
	r.Data, r.Seeds, r.Curves = strings.Join(sets, "; "), len(parts), nil
	for _, part := range parts {
		r.Curves = append(r.Curves, part.Curves...)
	}
	return r
}
