package store

import (
	"cmp"
	"slices"
	"strings"
)

const summaryName = "summary.json"

// AddKernel notes code that has computed for the run. Several are joined by "+".
func (s *Summary) AddKernel(kernel string) {
	names := strings.FieldsFunc(s.Kernel+"+"+kernel, func(r rune) bool { return r == '+' })
	slices.Sort(names)
	s.Kernel = strings.Join(slices.Compact(names), "+")
}

// totals is summary.json. A sweep has sums, and the greatest label error and resumed step.
type totals struct {
	Format  int    `json:"format"`
	Version string `json:"version"`
	Summary
	Runs         int    `json:"runs"`
	Finished     int    `json:"finished"`
	Diverged     int    `json:"diverged"`
	DivergedStep int64  `json:"diverged_step,omitempty"`
	Solver       string `json:"solver,omitempty"`
}

func summarise(results *Results) totals {
	t := totals{Format: Format, Version: results.Version, Runs: results.Planned}
	for _, run := range results.Runs {
		t.Steps += run.Summary.Steps
		t.TrainSeconds += run.Summary.TrainSeconds
		t.ObserveSeconds += run.Summary.ObserveSeconds
		t.Rounds += run.Summary.Rounds
		t.AddKernel(run.Summary.Kernel)
		t.LabelError = max(t.LabelError, run.Summary.LabelError)
		t.ResumedFromStep = max(t.ResumedFromStep, run.Summary.ResumedFromStep)
		t.DivergedStep = cmp.Or(t.DivergedStep, run.DivergedStep)
		switch run.Status {
		case Finished:
			t.Finished++
		case Diverged:
			t.Diverged++
		}
	}
	var solvers []string
	for _, limit := range results.Limits {
		solvers = append(solvers, limit.Solver)
	}
	slices.Sort(solvers)
	t.Solver = strings.Join(slices.Compact(solvers), "+")
	return t
}
