// Package results is the form of results.json, and judges claims from one run and over training seeds.
package results

import (
	"crypto/sha256"
	"fmt"

	"github.com/manymodes/manymodes/learn"
)

// ShardName returns the name of the file that holds the AIS runs behind a result.
func ShardName(id string) string { return fmt.Sprintf("%.8x.logz", sha256.Sum256([]byte(id))) }

// Entry is one result in results.json. Of several with one ID, the last counts.
type Entry struct {
	ID       string   `json:"id"`
	Value    float64  `json:"value"`
	StdErr   float64  `json:"stderr"`
	Paper    *float64 `json:"paper,omitempty"`
	Data     string   `json:"data"`
	Warnings []string `json:"warnings"`

	// A result that judges one of a paper's claims states it, and says whether it holds.
	Claim string `json:"claim,omitempty"`
	Holds *bool  `json:"holds,omitempty"`

	Verdict string `json:"verdict,omitempty"` // Holds, Fails, Undecided or CutShort
	Margin  bool   `json:"margin,omitempty"`  // The claim is that the value is above zero.

	// Where the margin is how far a measurement lies on the claimed side of a threshold, these are the two.
	Measured  *float64 `json:"measured,omitempty"`
	Threshold *float64 `json:"threshold,omitempty"`

	Curves []Curve `json:"curves,omitempty"` // in a sweep, those of every job

	Seeds    int    `json:"seeds,omitempty"` // how many runs were combined
	Notebook string `json:"notebook,omitempty"`
}

// Evidence writes out the value, after the measurement and the threshold if it is the margin between them.
func (e Entry) Evidence() string {
	value := learn.Estimate{Value: e.Value, StdErr: e.StdErr}.String()
	if e.Measured == nil || e.Threshold == nil {
		return value
	}
	return fmt.Sprintf("%s against %s, margin %s", learn.Estimate{Value: *e.Measured}, learn.Estimate{Value: *e.Threshold}, value)
}
