package enginetest

import (
	"errors"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/pkg/particles"
)

// CheckAccuracy compares random models with a plain float64 loop, on each engine.
func CheckAccuracy(t *testing.T, link particles.Link, engines map[string]Opener) {
	for seed := range 160 {
		m := RandomModel(seed)
		want := PlainSGD(m)
		for name, open := range engines {
			for _, p := range []particles.Progress{{}, {Window: 1}, {Link: link}, {Window: []int{3, 16, 100}[(seed+len(name))%3]}} {
				state, p := Train(t, m, open.Whole(t, m), p)
				if e := RelativeError(m, particles.DecodeRows(state), want); !(e < 1e-4) {
					t.Errorf("seed %d, %s, %+v: error %.2g of the distance moved\n%+v", seed, name, p, e, m)
				}
			}
		}
	}
}

// CheckTinySteps tests that ε = 1e-9 is not rounded away.
func (open Opener) CheckTinySteps(t *testing.T) {
	for _, decay := range []float64{0, 0.5} {
		for _, groups := range []particles.Groups{{W: true}, {A: true, B: true, W: true}} {
			m := Isotropic(100, 40)
			m.Epsilon, m.Decay, m.Steps, m.Train, m.Init.B.Mean = 1e-9, decay, 1500, groups, 0.1
			want := PlainSGD(m)
			for _, p := range []particles.Progress{{}, {Window: 1}, {Link: particles.Cluster}} {
				state, _ := Train(t, m, open.Whole(t, m), p)
				if e := RelativeError(m, particles.DecodeRows(state), want); !(e < 1e-4) {
					t.Errorf("decay %v, %+v, %+v: error %.2g of the distance moved", decay, groups, p, e)
				}
			}
		}
	}
}

// CheckDivergence tests that every window finds the same divergence.
func (open Opener) CheckDivergence(t *testing.T) {
	m := Quadratic(100)
	m.Epsilon, m.Steps = 0.1, 1e6
	var first int64
	for _, pace := range paces {
		var diverged *particles.DivergedError
		if err := particles.NewTrainer(m, open.Whole(t, m), pace).Advance(t.Context(), m.Steps); !errors.As(err, &diverged) {
			t.Fatalf("%+v: got %v", pace, err)
		}
		if first == 0 {
			first = diverged.Step
		}
		if diverged.Step != first || first > 200 {
			t.Errorf("%+v: diverged at step %d, and before at %d", pace, diverged.Step, first)
		}
	}
}

// CheckBadFormulas tests that a target or schedule that fails is named.
func (open Opener) CheckBadFormulas(t *testing.T) {
	target, schedule := Quadratic(10), Quadratic(10)
	target.Data.Target, schedule.Schedule = "log(x1)", "1 - 1e4*t"
	for want, m := range map[string]*particles.Model{"the target is NaN": target, "the schedule gives step 101": schedule} {
		err := particles.NewTrainer(m, open.Whole(t, m), particles.Progress{}).Advance(t.Context(), m.Steps)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
