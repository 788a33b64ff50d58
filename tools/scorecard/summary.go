package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/manymodes/manymodes/internal/results"
)

// A headline is one of a paper's claims. Each result whose id matches is a test of it.
type headline struct {
	claim, ids string
	reason     string // the likely one, shown where a test fails
}

var headlines = []headline{
	{"SFNN: 30 samples estimate the likelihood well (Figure 2)", `sfnn/figure2/`, ""},
	{"SFNN: deterministic units help (Table 1)", `sfnn/table1/./beats-sbn`, ""},
	{"SFNN: it beats every baseline on the synthetic sets (Table 1)", `sfnn/table1/./beats-all`,
		"Its modes share one variance, and 30 samples often miss a narrow mode, so all stay broad. A tuned MDN has neither limit."},
	{"SFNN: it beats every baseline on faces (Table 2)", `sfnn/table2/beats-(mlp|mfa|mdn|cgrbm)`,
		"M samples of the prior teach the units only about log M nats of a picture. With a recognition network the SFNN beats every baseline."},
	{"SFNN: its faces vary, and keep their identity (Figures 1 and 4)", `sfnn/figure[14]/`,
		"With under twenty people to learn from, the net draws an unseen person as one whom it knows."},
	{"SFNN: 500 samples to score, 30 to train and 32 units suffice (Figure 6)", `sfnn/figure6/`,
		"One or two samples carry all the weight of a face, so more samples or units still gain."},
	{"SFNN: it helps a classifier under noise and occlusion (Table 3)", `sfnn/table3/.*/helps`,
		"Under noise, the best of 500 samples is a coarse picture, which misleads a classifier more than the mean does."},
	{"SFNN: it fills in missing pixels (Figure 7)", `sfnn/figure7/`, ""},
	{"SFNN: it models objects and poses (Figures 8 and 9)", `sfnn/figure[89]/`, ""},
	{"DEM: joint training beats greedy training (Table 1, Figure 2)", `dem/(table1/claim(/sigmoid|/three-layers)?|figure2/claim)$`, ""},
	{"DEM: two layers beat one (Table 1)", `dem/table1/claim/depth`, ""},
	{"DEM: the joint SPoT beats the mcRBM after a minute's training (Table 1)", `dem/table1/claim/mcrbm$`,
		"The SPoT learns more slowly. On van Hateren's photographs it overtakes the mcRBM with longer training, as the next row shows."},
	{"DEM: it does so after half an hour's training (Table 1)", `dem/convergence/claim/mcrbm(-reverse)?$`, ""},
	{"DEM: the second layer pools like filters, and joint training orients them (Figures 3 and 6)", `dem/figure[36]/claim`,
		"After 5,000 joint updates the filters are oriented, but still noisy."},
	{"DEM: joint training gives better samples (Figures 4 and 5)", `dem/figure[45]/claim`,
		"Chains seldom cross between the SPoT's flat and textured modes, so training misjudges their weights. The default mixture mends this."},
	{"DEM: hybrid training beats discriminative training (Table 2)", `dem/(table2|few-labels.*|norb-binary.*)/claim$`,
		"ETH-80 has only 16 test objects, so its differences are within their errors."},
}

// summary is the table that opens the page.
func summary(entries []results.Entry) string {
	var rows []string
	for _, h := range headlines {
		pattern, counts := regexp.MustCompile("^"+h.ids), map[string]int{}
		tests := groups(slices.DeleteFunc(slices.Clone(entries), func(r results.Entry) bool {
			return r.Holds == nil || !pattern.MatchString(r.ID)
		}), identity)
		for _, runs := range tests {
			counts[leaning(weightiest(runs))]++
		}
		var parts []string
		for _, v := range []string{results.Holds, results.Fails, results.Undecided, leansFor, leansAgainst} {
			if counts[v] > 0 {
				parts = append(parts, fmt.Sprintf("%s in %d", emphasised(v), counts[v]))
			}
		}
		if counts[results.Fails]+counts[leansAgainst] == 0 {
			h.reason = ""
		}
		rows = append(rows, row(h.claim, strings.Join(parts, ", "), h.reason))
	}
	return table([]string{"Claim", "Verdict, by test", "The likely reason where it fails"}, rows)
}

// weightiest chooses among a test's results from several files: the last that has enough seeds, or else the last.
func weightiest(entries []results.Entry) results.Entry {
	for _, r := range slices.Backward(entries) {
		if r.Seeds >= results.EnoughSeeds {
			return r
		}
	}
	return entries[len(entries)-1]
}

const (
	leansFor     = "leans for"
	leansAgainst = "leans against"
)

// leaning returns the verdict or, where only the lack of seeds leaves it undecided, the side that the evidence is on.
func leaning(r results.Entry) string {
	if r.Verdict != results.Undecided || r.Seeds >= results.EnoughSeeds {
		return r.Verdict
	}
	soFar := results.Of(*r.Holds)
	if r.Margin {
		soFar = results.OfMargin(r.Value, r.StdErr)
	}
	return map[string]string{results.Holds: leansFor, results.Fails: leansAgainst, results.Undecided: results.Undecided}[soFar]
}

func emphasised(v string) string {
	if v == results.Fails {
		return "**" + v + "**"
	}
	return v
}
