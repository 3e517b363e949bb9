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

// shortfall is the least factor by which the limit's error is too small. It is at most 1 if the error covers the truth.
func (v verdict) shortfall() float64 {
	if v.miss() <= v.truth.error {
		return 0
	}
	return (v.miss() - v.truth.error) / v.stated.Error
}

func (v verdict) z() float64 { return v.miss() / math.Hypot(v.stated.Error, v.unsampled) }

// suspect reports whether the value is further off than it should be.
func (v verdict) suspect() bool { return v.sampled && v.z() > 3 || !v.sampled && v.shortfall() > 1 }

// counts reports whether the value tests the stated error. It does not if something else is larger and hides it,
// since such values would pass for free.
func (v verdict) counts() bool {
	if v.sampled {
		return v.suspect() || v.unsampled <= v.stated.Error/2
	}
	return v.suspect() || v.truth.error <= v.stated.Error/2
}

func (v verdict) String() string {
	side, size := "the limit's", fmt.Sprintf("short by %.3g×", v.shortfall())
	if v.sampled {
		side, size = "the network's", fmt.Sprintf("z = %.3g", v.z())
	}
	return fmt.Sprintf("%s %s at t = %g is %.9g ± %.2g, and the truth %.9g ± %.2g: %s", side, v.name, v.t,
		v.stated.Value, v.stated.Error, v.truth.value, v.truth.error, size)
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
	// The product leaves out a value that it does not know, and so states no error.
	return slices.DeleteFunc(verdicts, func(v verdict) bool { return math.IsNaN(v.stated.Value) })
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
