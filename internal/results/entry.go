// Package results is the form of results.json, and judges claims from one run and over training seeds.
package results

import (
	"crypto/sha256"
	"fmt"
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

	Seeds    int    `json:"seeds,omitempty"` // how many runs were combined
	Notebook string `json:"notebook,omitempty"`
}
