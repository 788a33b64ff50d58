package manual

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/manymodes/manymodes/kernel/internal/prelude"
)

// released lists each exported name that the last release's docs or notebooks showed, with its type.
const released = "testdata/released.txt"

var record = flag.String("record", "", "write "+released+" anew, from the release that is checked out in this `folder`")

// spell gives a type without the names of parameters, which no caller sees.
func spell(t types.Type) string {
	s, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	var parts []string
	for _, tuple := range []*types.Tuple{s.Params(), s.Results()} {
		var each []string
		for v := range tuple.Variables() {
			each = append(each, spell(v.Type()))
		}
		parts = append(parts, "("+strings.Join(each, ", ")+")")
	}
	return "func" + strings.Join(parts, " ")
}

// exported returns the type of each public name, such as "sfnn.Config.Steps" or "dem/mcmc.Sample".
func exported(l library) map[string]string {
	all := map[string]string{}
	for path, p := range l {
		path, ours := strings.CutPrefix(path, prelude.Module+"/")
		for _, name := range p.Scope().Names() {
			o := p.Scope().Lookup(name)
			if !ours || !o.Exported() {
				continue
			}
			all[path+"."+name] = spell(o.Type())
			if _, isType := o.(*types.TypeName); !isType {
				continue
			}
			var members []types.Object
			for _, t := range []types.Type{o.Type(), types.NewPointer(o.Type())} {
				for method := range types.NewMethodSet(t).Methods() {
					members = append(members, method.Obj())
				}
			}
			if s, ok := o.Type().Underlying().(*types.Struct); ok {
				for field := range s.Fields() {
					members = append(members, field)
				}
			}
			for _, m := range members {
				if m.Exported() {
					all[path+"."+name+"."+m.Name()] = spell(m.Type())
				}
			}
		}
	}
	return all
}

// shownWords returns the words in the code of a checkout's docs and notebooks.
func shownWords(dir string) map[string]bool {
	var code []string
	inText := func(text string) {
		code = append(code, regexp.MustCompile("(?s)```.*?```|`[^`]*`").FindAllString(text, -1)...)
	}
	for _, page := range pages(dir) {
		if text, err := os.ReadFile(page); err == nil && filepath.Base(page) != "CHANGELOG.md" {
			inText(string(text))
		}
	}
	for _, file := range must(filepath.Glob(dir + "/notebooks/*.ipynb")) {
		var notebook struct {
			Cells []struct {
				Type   string `json:"cell_type"`
				Source []string
			}
		}
		must(0, json.Unmarshal(must(os.ReadFile(file)), &notebook))
		for _, c := range notebook.Cells {
			if c.Type == "code" {
				code = append(code, c.Source...)
			} else {
				inText(strings.Join(c.Source, ""))
			}
		}
	}
	words := map[string]bool{}
	for _, word := range regexp.MustCompile(`\w+`).FindAllString(strings.Join(code, "\n"), -1) {
		words[word] = true
	}
	return words
}

// unannounced lists the released names that are gone or have another type, and that the changelog does not name.
func unannounced(list string, now map[string]string, changelog string) (broken []string) {
	for line := range strings.Lines(list) {
		name, was, _ := strings.Cut(strings.TrimSpace(line), " ")
		if now[name] != was && !strings.Contains(changelog, "`"+filepath.Base(name)+"`") {
			broken = append(broken, fmt.Sprintf("%s was %s, and is %q", name, was, now[name]))
		}
	}
	return broken
}

func TestNoReleasedNameGoesUnannounced(t *testing.T) {
	if *record != "" {
		all, words, list := exported(must(load(*record))), shownWords(*record), ""
		for _, name := range slices.Sorted(maps.Keys(all)) {
			if words[name[strings.LastIndex(name, ".")+1:]] {
				list += name + " " + all[name] + "\n"
			}
		}
		must(0, os.WriteFile(released, []byte(list), 0o644))
	}
	latest := strings.Split(string(must(os.ReadFile(root+"/CHANGELOG.md"))), "\n## ")[1]
	for _, broken := range unannounced(string(must(os.ReadFile(released))), exported(must(current())), latest) {
		t.Errorf("%s: keep it, or name it in CHANGELOG.md with the upgrade step", broken)
	}
}

func TestABreakNeedsItsLineInTheChangelog(t *testing.T) {
	const list = "dem/mcmc.Gone int\nsfnn.Config.Steps string\nsfnn.Config.Seed uint64\n"
	for changelog, want := range map[string]int{"": 2, "`mcmc.Gone`": 1, "`mcmc.Gone` and `sfnn.Config.Steps`": 0} {
		if got := unannounced(list, exported(must(current())), changelog); len(got) != want {
			t.Errorf("with the changelog %q, these are broken: %q", changelog, got)
		}
	}
}
