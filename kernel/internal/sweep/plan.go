// Package sweep runs notebooks over settings and seeds as independent jobs, on this machine or on
// Slurm, and merges their results. All that it knows is in the sweep's folder:
//
//	sweep.json          the plan
//	jobs/NAME/          a job's job.json, source, log.txt, executed notebook and results.json
//	results.json, table.csv, plot.png
package sweep

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/manymodes/manymodes/internal/cell/watch"
	"github.com/manymodes/manymodes/kernel/internal/step"
)

// MaxJobs is the most jobs in a sweep, and the largest array that Slurm takes by default.
const MaxJobs = 1000

// SeedParam is the parameter over which results are averaged.
const SeedParam = "seed"

// The files of a sweep and of a job.
const (
	planFile    = "sweep.json"
	jobFile     = "job.json"
	sourceFile  = "source"
	logFile     = "log.txt"
	resultsFile = "results.json"
)

// An Axis is a parameter and the values that it takes.
type Axis struct {
	Name   string
	Values []string
}

// ParseAxis reads name=a,b,c. The values are a line of CSV, so one with a comma stands in quotes.
func ParseAxis(assignment string) (Axis, error) {
	name, list, _ := strings.Cut(assignment, "=")
	axis := Axis{strings.TrimSpace(name), []string{""}}
	if list == "" {
		return axis, nil
	}
	lines, err := csv.NewReader(strings.NewReader(list)).ReadAll()
	if err != nil || len(lines) != 1 {
		return axis, fmt.Errorf(`--set %s: put a value that holds a comma, a quote or a new line in double quotes, and double its own quotes, as in --set 'x="a,b",c'`, assignment)
	}
	axis.Values = lines[0]
	for i, value := range axis.Values {
		if slices.Contains(axis.Values[:i], value) {
			return axis, fmt.Errorf("--set %s: %q is there twice", assignment, value)
		}
	}
	return axis, nil
}

// Seeds returns the axis of the seeds from 1 to n.
func Seeds(n int) Axis {
	axis := Axis{Name: SeedParam}
	for seed := range n {
		axis.Values = append(axis.Values, strconv.Itoa(seed+1))
	}
	return axis
}

// A Notebook is what a job runs.
type Notebook struct {
	Name, Path string
	Content    []byte   `json:"-"`
	Code       string   `json:"-"` // its code cells: saving other outputs or prose makes no new job
	Params     []string `json:"-"`
}

// Setup is what all jobs of a sweep share.
type Setup struct {
	Scale, Data          string
	Timeout              time.Duration
	WorkDir, Home, Cache string
	Library              string // a digest of the library's source
}

// A Param is one value of an Axis.
type Param struct{ Name, Value string }

// A Job is one run of one notebook.
type Job struct {
	Folder   string // under jobs
	Notebook Notebook
	Params   []Param
	Setup    Setup
}

// A Plan is a sweep's jobs.
type Plan struct {
	Dir    string   `json:"-"`
	Varied []string // the parameters that take several values, but for the seed
	Jobs   []Job
}

// NewPlan gives each notebook every combination of the values of those parameters that it reads.
func NewPlan(dir string, notebooks []Notebook, axes []Axis, setup Setup) (Plan, error) {
	plan := Plan{Dir: dir}
	for i, axis := range axes {
		if slices.ContainsFunc(axes[:i], func(other Axis) bool { return other.Name == axis.Name }) {
			return plan, fmt.Errorf("%s is given twice: list all its values in one place", axis.Name)
		}
		if len(axis.Values) > 1 && axis.Name != SeedParam {
			plan.Varied = append(plan.Varied, axis.Name)
		}
	}
	files := fileStates(axes, setup)
	for _, n := range notebooks {
		combinations := [][]Param{nil}
		for _, axis := range axes {
			if !slices.Contains(n.Params, axis.Name) {
				continue
			}
			if len(plan.Jobs)+len(combinations)*len(axis.Values) > MaxJobs {
				return plan, fmt.Errorf("that is more than %d jobs: split it into several sweeps", MaxJobs)
			}
			var longer [][]Param
			for _, params := range combinations {
				for _, value := range axis.Values {
					longer = append(longer, append(slices.Clip(params), Param{axis.Name, value}))
				}
			}
			combinations = longer
		}
		for _, params := range combinations {
			job := Job{Notebook: n, Params: params, Setup: setup}
			job.Folder = job.folder(files)
			plan.Jobs = append(plan.Jobs, job)
		}
	}
	return plan, nil
}

// fileStates fingerprints the data folder, under "", and the values that name files.
func fileStates(axes []Axis, setup Setup) map[string]string {
	states := map[string]string{}
	if setup.Data != "" {
		states[""] = watch.Outline(setup.Data)
	}
	for _, axis := range axes {
		for _, value := range axis.Values {
			if info, err := os.Stat(value); err == nil && info.Mode().IsRegular() {
				states[value] = watch.Fingerprint(value)
			}
		}
	}
	return states
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9.+-]+`)

// folder names a job by all that decides its result, so that a finished folder is never stale.
func (j Job) folder(files map[string]string) string {
	params := slices.SortedFunc(slices.Values(j.Params), func(a, b Param) int { return strings.Compare(a.Name, b.Name) })
	inputs, readable := []string{j.Notebook.Path, j.Notebook.Code, j.Setup.Scale, j.Setup.Data, files[""], j.Setup.Library}, j.Notebook.Name
	for _, param := range params {
		inputs = append(inputs, param.Name, param.Value, files[param.Value])
		readable += fmt.Sprintf(" %s-%.16s", param.Name, filepath.Base(param.Value))
	}
	return fmt.Sprintf("%.80s_%.8s", strings.Trim(unsafeInName.ReplaceAllString(readable, "_"), "_.-"), step.Key(inputs...))
}

// params returns the job's parameters of those names.
func (j Job) params(names ...string) []Param {
	return slices.DeleteFunc(slices.Clone(j.Params), func(param Param) bool { return !slices.Contains(names, param.Name) })
}

func paramsText(params []Param) string {
	var parts []string
	for _, param := range params {
		value := param.Value
		if quoted := strconv.Quote(value); value == "" || strings.Contains(value, " ") || quoted != `"`+value+`"` {
			value = quoted
		}
		parts = append(parts, param.Name+"="+value)
	}
	return strings.Join(parts, " ")
}

// Title names a job for people.
func (p Plan) Title(job Job) string {
	return strings.TrimSpace(job.Notebook.Name + " " + paramsText(job.params(append(slices.Clip(p.Varied), SeedParam)...)))
}

func (p Plan) file(job Job, name string) string {
	return filepath.Join(p.Dir, "jobs", job.Folder, name)
}

// Missing returns the jobs that have not yet run to their end.
func (p Plan) Missing() []Job {
	return slices.DeleteFunc(slices.Clone(p.Jobs), func(job Job) bool { return p.outcome(job).failure == "" })
}

// Save writes the plan and the missing jobs, and removes the merged files, which they outdate.
func (p Plan) Save() error {
	err := writeJSON(filepath.Join(p.Dir, planFile), p)
	for _, job := range p.Missing() {
		_ = os.Remove(p.file(job, resultsFile))
		err = errors.Join(err, writeJSON(p.file(job, jobFile), job), step.WriteFile(p.file(job, sourceFile), job.Notebook.Content))
	}
	for _, name := range []string{resultsFile, tableFile, plotFile} {
		_ = os.Remove(filepath.Join(p.Dir, name))
	}
	return err
}

// CheckFolder refuses a folder in which a sweep would overwrite files that no sweep wrote.
func CheckFolder(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, planFile)); err == nil {
		return nil
	}
	for _, name := range []string{resultsFile, tableFile, plotFile, "jobs", slurmDir} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("--out %s holds a %s that no sweep wrote: choose another folder", dir, name)
		}
	}
	return nil
}

// LoadPlan reads the plan in a sweep's folder.
func LoadPlan(dir string) (Plan, error) {
	plan := Plan{Dir: dir}
	if err := readJSON(filepath.Join(dir, planFile), &plan); err != nil || len(plan.Jobs) == 0 {
		return plan, errors.Join(fmt.Errorf("there is no sweep in %s", dir), err)
	}
	return plan, nil
}

// LoadJob reads the job in a job's folder, with its notebook as it was when the sweep began.
func LoadJob(dir string) (job Job, err error) {
	if err = readJSON(filepath.Join(dir, jobFile), &job); err == nil {
		job.Notebook.Content, err = os.ReadFile(filepath.Join(dir, sourceFile))
	}
	return job, err
}

func readJSON(name string, value any) error {
	content, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, value)
}

func writeJSON(name string, value any) error {
	content, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		return err
	}
	return step.WriteFile(name, append(content, '\n'))
}
