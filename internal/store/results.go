// Package store is the result folder: what it holds, and how that is written and read back.
//
// The manifest, meanfield.json, names the folder's format and the runs that it is for. The journal has a line for each
// run that has ended and each limit that was solved, and the tables and the report are drawn from those lines.
//
// One process at a time writes to a folder. Each file is replaced atomically and has a checksum, which stands in the
// file itself, in the record of its run, or in the manifest. This package knows only the present format; see Converter.
package store

import (
	"fmt"
)

// Kind says which command filled a folder.
type Kind string

// The kinds of folder.
const (
	KindRun   Kind = "run"
	KindSweep Kind = "sweep"
	KindLimit Kind = "limit"
)

// HasExperiment reports whether the folder was filled from an experiment file.
func (k Kind) HasExperiment() bool { return k == KindRun || k == KindSweep || k == KindLimit }

// Results is everything in a folder that the report draws. Every number in it is finite.
type Results struct {
	Kind       Kind
	Version    string  // of the program that started the folder
	Experiment string  // the text of experiment.toml
	Changed    []Shown // its settings that are not at their defaults, for the heading of the report
	Axes       []Axis  // a sweep's keys, in the order of the file
	Planned    int     // runs in the experiment; Runs has fewer while a sweep is under way
	Runs       []Run   // in the order of the grid; none in a KindLimit folder
	Limits     []*Limit
	Damaged    int // lines of the journal that could not be read, so that runs or limits may be missing
}

// Shown is a setting as it is shown to a reader.
type Shown struct{ Key, Text string }

// LimitsByKey finds the limit that a run was compared with from its LimitKey.
func (r *Results) LimitsByKey() map[string]*Limit {
	limits := make(map[string]*Limit, len(r.Limits))
	for _, limit := range r.Limits {
		limits[limit.Key] = limit
	}
	return limits
}

// Axis is one swept key, such as "network.particles" or "seed".
type Axis struct {
	Key    string  `json:"key"`
	Values []Value `json:"values"`
	// Follows says that the key moves together with the one before it, and so adds no runs.
	Follows bool `json:"follows,omitempty"`
}

// Value is the value of a swept key.
type Value struct {
	Text    string  `json:"text"` // as in sweep.csv; it may be the user's own text
	Number  float64 `json:"number"`
	Numeric bool    `json:"numeric"`
}

// Status says how far a run got.
type Status string

// The states of a run.
const (
	Running  Status = "running" // under way, or interrupted
	Finished Status = "finished"
	Diverged Status = "diverged" // Observations stop early and must not be averaged in
)

// Run is one training run.
type Run struct {
	Key      string  `json:"key"`       // a digest of everything that decides the run
	LimitKey string  `json:"limit_key"` // empty when it was not compared with a limit
	Values   []Value `json:"-"`         // one for each of Results.Axes
	// Settings comes from the plan, and is set in Results.
	Settings *Settings `json:"-"`

	// LimitFailure says why a run that should have been compared was not.
	LimitFailure string `json:"limit_failure,omitempty"`

	N        int     `json:"particles"`
	Dim      int     `json:"dim"`
	Epsilon  float64 `json:"epsilon"`            // a formula in N is already evaluated
	Rows     int     `json:"rows,omitempty"`     // of the training table, if there is one
	Unscaled bool    `json:"unscaled,omitempty"` // the table's features are large, and not standardised

	// MostSamples is the most held-out samples that an observation takes, or 0 if that was not recorded.
	MostSamples int `json:"most_samples,omitempty"`

	Domain *Domain `json:"domain,omitempty"` // where predictions are drawn, if d ≤ 2

	Status       Status        `json:"status"`
	DivergedStep int64         `json:"diverged_step,omitempty"`
	Summary      Summary       `json:"summary"`
	Observations []Observation `json:"observations"`

	// ParticleSums has the checksum of the particles that were written at each step, whatever their file is called.
	ParticleSums map[int64]Checksum `json:"particle_checksums,omitempty"`
	SeriesSums   SeriesSums         `json:"series_checksums,omitzero"` // as of the step of the Summary
}

// Remedy says what to change in a run that diverged.
func (r *Run) Remedy() string {
	remedy := fmt.Sprintf("lower sgd.epsilon, which is %g", r.Epsilon)
	switch {
	case r.DivergedStep == 0:
		remedy = "the network overflows before its first step, " +
			"so scale the data, the activation and [init] to about unit size"
	case r.Epsilon == 0:
		remedy = "the flow itself runs off, so end it sooner or add sgd.decay"
	}
	if r.Unscaled {
		return remedy + ", or set data.standardize = true to bring the features to unit size"
	}
	return remedy
}

// Summary is what a run cost.
type Summary struct {
	Steps           int64   `json:"steps"` // taken so far
	TrainSeconds    float64 `json:"train_seconds"`
	ObserveSeconds  float64 `json:"observe_seconds"`
	Rounds          int64   `json:"rounds"`
	Kernel          string  `json:"kernel"`
	LabelError      float64 `json:"label_error"`
	ResumedFromStep int64   `json:"resumed_from_step"`
}
