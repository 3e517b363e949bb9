package calibration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/cluster/worker"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/npy"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/study"
)

// This file runs one experiment, and sets its records against the oracle's.

// outcome is what the product found.
type outcome struct {
	limit    *store.Limit
	run      store.Run
	networks [][]float64 // the particles at each observation
}

// runProduct does what coordinator run does.
func runProduct(ctx context.Context, s *setting, text, dir string) (*outcome, error) {
	e, err := experiment.Parse(filepath.Join(dir, "experiment.toml"), []byte(text), nil)
	if err != nil {
		return nil, err
	}
	out, backend := filepath.Join(dir, "out"), &study.Embedded{Device: must(worker.CPU("", 1, math.MaxInt64))}
	opened, err := study.Open(e, out, study.Options{Backend: backend, Threads: 1, Log: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	_, err = opened.Run(ctx)
	if err != nil {
		return nil, err
	}
	results := opened.Results()
	if len(results.Limits) == 0 {
		return nil, opened.Verdict()
	}
	o := &outcome{limit: results.Limits[0], run: results.Runs[0]}
	if o.run.Status != store.Finished {
		return o, nil // the limit is still checked
	}
	for _, seen := range o.run.Observations {
		for rows, err := range npy.Read(store.Snapshots(out)[seen.Step], s.particles, s.width(), s.particles) {
			o.networks = append(o.networks, slices.Clone(must(rows, err)))
		}
	}
	return o, nil
}

// verdict sets one stated value against the truth.
type verdict struct {
	name    string
	t       float64
	sampled bool // it is a network's, whose error is a standard error
	stated  observe.Record
	truth   truth
	// unsampled is the part of a network's error that is not from sampling: the limit's, the oracle's and rounding.
	unsampled float64
	tolerance float64 // of the limit
}

func (v verdict) miss() float64 { return math.Abs(v.stated.Value - v.truth.value) }

// excess is the miss in units of the stated error. For a network that is |z|. For a limit, the oracle's error is first
// taken off the miss, and the stated error covers the truth if the excess is at most 1.
func (v verdict) excess() float64 {
	switch {
	case v.sampled:
		return v.miss() / math.Hypot(v.stated.Error, v.unsampled)
	case v.miss() <= v.truth.error:
		return 0
	}
	return (v.miss() - v.truth.error) / v.stated.Error
}

// suspect reports whether the value is further off than it should be.
func (v verdict) suspect() bool { return v.excess() > 3 || !v.sampled && v.excess() > 1 }

// counts reports whether the value tests the stated error. It does not if something else is larger and hides it,
// since such values would pass for free.
func (v verdict) counts() bool {
	if v.sampled {
		return v.suspect() || v.unsampled <= v.stated.Error/2
	}
	return v.suspect() || v.truth.error <= v.stated.Error/2
}

func (v verdict) quantity() string {
	if v.sampled {
		return "the network's " + v.name
	}
	return "the limit's " + v.name
}

func (v verdict) String() string {
	return fmt.Sprintf("%s at t = %g is %.9g ± %.2g, and the truth %.9g ± %.2g: off by %.3g errors", v.quantity(), v.t,
		v.stated.Value, v.stated.Error, v.truth.value, v.truth.error, v.excess())
}

// rounding is the relative error that the engines' float32 may leave in a network's score.
const rounding = 2e-6

func judge(s *setting, o *outcome, runs [][]answers) (verdicts []verdict) {
	for i, found := range runs[len(runs)-1] {
		for _, name := range slices.Sorted(maps.Keys(found.limit)) {
			v := verdict{name: name, t: s.times[i], stated: o.limit.States[i].Records.Get(name)}
			v.truth, v.tolerance = truthOf(runs, i, func(a answers) float64 { return a.limit[name] }), o.limit.Tolerance
			if name == "jump" {
				v.truth.error += found.grain
			}
			verdicts = append(verdicts, v)
		}
		for _, name := range slices.Sorted(maps.Keys(found.network)) {
			v := verdict{name: name, t: s.times[i], sampled: true, stated: o.run.Observations[i].Records.Get(name)}
			v.truth = truthOf(runs, i, func(a answers) float64 { return a.network[name] })
			size := s.alpha * (1 + found.network[observe.Risk])
			v.unsampled = math.Hypot(math.Hypot(v.stated.LimitError, v.truth.error), rounding*size)
			verdicts = append(verdicts, v)
		}
	}
	return slices.DeleteFunc(verdicts, func(v verdict) bool {
		absent := math.IsNaN(v.stated.Value) // the product leaves out a value that it does not know
		untrained := v.name == "mean_a" && s.groupRate(0) == 0 || v.name == "mean_b" && s.groupRate(1) == 0
		return absent || untrained && !v.suspect() // such a mean would pass for free
	})
}

var errNoTruth = errors.New("the oracle did not finish")

// judgeAgainstOracle runs the oracle with 1, 2 and 4 units of work. If a value is then suspect by a margin that the
// oracle's own error might explain, it goes on to 8 and 16.
func judgeAgainstOracle(s *setting, o *outcome, random *rand.Rand) (verdicts []verdict, err error) {
	inDoubt := func(v verdict) bool { return v.suspect() && v.truth.error > v.miss()/10 }
	var runs [][]answers
	for work := 1.0; work <= 4 || work <= 16 && slices.ContainsFunc(verdicts, inDoubt); work *= 2 {
		run := s.oracle(s, o.networks, work, random)
		if run == nil && verdicts == nil {
			return nil, errNoTruth
		}
		if run == nil {
			break
		}
		runs = append(runs, run)
		if len(runs) >= 3 {
			verdicts = judge(s, o, runs[len(runs)-3:])
		}
	}
	return verdicts, nil
}
