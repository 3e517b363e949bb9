package store

import "cmp"

// summary is summary.json. A sweep has totals, and the greatest label error and resumed step.
type summary struct {
	Format  int    `json:"format"`
	Version string `json:"version"`
	Summary
	Runs         int    `json:"runs"`
	Finished     int    `json:"finished"`
	Diverged     int    `json:"diverged"`
	DivergedStep int64  `json:"diverged_step,omitempty"`
	Solver       string `json:"solver,omitempty"`
}

func summarise(results *Results) summary {
	s := summary{Format: Format, Version: results.Version, Runs: results.Planned}
	for _, run := range results.Runs {
		s.Steps += run.Summary.Steps
		s.TrainSeconds += run.Summary.TrainSeconds
		s.ObserveSeconds += run.Summary.ObserveSeconds
		s.Rounds += run.Summary.Rounds
		s.Kernel = cmp.Or(s.Kernel, run.Summary.Kernel)
		s.LabelError = max(s.LabelError, run.Summary.LabelError)
		s.ResumedFromStep = max(s.ResumedFromStep, run.Summary.ResumedFromStep)
		s.DivergedStep = cmp.Or(s.DivergedStep, run.DivergedStep)
		switch run.Status {
		case Finished:
			s.Finished++
		case Diverged:
			s.Diverged++
		}
	}
	if len(results.Limits) > 0 {
		s.Solver = results.Limits[0].Solver
	}
	return s
}
