package results

// A Sweep is the content of a sweep's results.json.
type Sweep struct {
	Backend string    `json:"backend"`
	Scale   string    `json:"scale"`
	Jobs    int       `json:"jobs"`
	Varied  []string  `json:"varied"` // the parameters, but for the seed
	Failed  []Failure `json:"failed"`
	Results []Merged  `json:"results"`
}

// A Failure is a job that did not run to its end.
type Failure struct {
	Job   string `json:"job"`
	Error string `json:"error"`
	Log   string `json:"log"`
}

// Merged is one id at one setting, over all seeds.
type Merged struct {
	Entry
	Params map[string]string `json:"params"`
	Method string            `json:"method"` // "single", "mean" or "pooled"
	Values []float64         `json:"values"` // each job's
}
