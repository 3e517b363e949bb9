package enginetest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// follows trains a model with each way to choose windows, and compares the particles with those of model.Network.
func (open Opener) follows(t *testing.T, name string, m *model.Model, want []float64, ways ...particles.Progress) {
	t.Helper()
	for _, windowing := range ways {
		state, _ := Train(t, m, open.All(t, m), windowing)
		if e := RelativeError(m, particles.DecodeRows(state), want); !(e < Tolerance) {
			t.Errorf("%s, link %q, window %d: error %.2g of the distance moved\n%+v",
				name, windowing.Link, windowing.Window, e, m)
		}
	}
}

type modelsBySeed func(seed int) *model.Model

// WithSeed gives a model a subtest of its own, so that -run can choose a few of them, as CI does where tests
// run slowly.
func WithSeed(t *testing.T, seed int, check func(t *testing.T)) {
	t.Run(fmt.Sprint("seed", seed), check)
}

func checkModels(t *testing.T, link particles.Link, engines map[string]Opener, models modelsBySeed, count int) {
	for seed := range count {
		WithSeed(t, seed, func(t *testing.T) {
			m := models(seed)
			want := PlainSGD(m)
			for name, open := range engines {
				fixed := particles.Progress{Window: []int{3, 16, 100}[(seed+len(name))%3]}
				windowings := []particles.Progress{{}, {Window: 1}, {Link: link}, fixed}
				open.follows(t, name, m, want, windowings...)
			}
		})
	}
}

// CheckAccuracy compares each RandomModel with model.Network, on each engine.
func CheckAccuracy(t *testing.T, link particles.Link, engines map[string]Opener) {
	checkModels(t, link, engines, RandomModel, 80)
}

// variedModels are enough to have every setting with every other.
const variedModels = 100

// CheckSettings is every check of this package that takes a random model, on each VariedModel.
func CheckSettings(t *testing.T, link particles.Link, engines map[string]Opener) {
	checkEverything(t, link, engines, VariedModel, variedModels)
}

func checkEverything(t *testing.T, link particles.Link, engines map[string]Opener, models modelsBySeed, count int) {
	checkModels(t, link, engines, models, count)
	for name, open := range engines {
		for seed := len(name); seed < 48; seed += len(engines) {
			WithSeed(t, seed, func(t *testing.T) {
				m := models(seed)
				open.replays(t, m, seed)
				open.resumes(t, m, seed)
				open.starts(t, m, seed)
				open.observes(t, m, seed)
				m.Epsilon, m.Temperature = 1e-9, 0
				open.follows(t, name, m, PlainSGD(m), Windowing(seed))
			})
		}
	}
}

// CheckLarge compares a run of over 2·10⁵ particles with model.Network. Such a run has many slabs for each thread,
// a pilot, and a padded last tile.
func (open Opener) CheckLarge(t *testing.T, link particles.Link) {
	m := Teacher(200_003, 3, model.Tanh)
	m.Steps = 64
	open.follows(t, "large", m, PlainSGD(m), particles.Progress{Link: link})
}

// CheckTinySteps tests that ε = 1e-9 is not rounded away.
func (open Opener) CheckTinySteps(t *testing.T) {
	for _, decay := range []float64{0, 0.5} {
		for _, groups := range []model.Groups{{W: true}, {A: true, B: true, W: true}} {
			m := Isotropic(100, 40)
			m.Epsilon, m.Decay, m.Steps, m.Train, m.Init.B.Mean = 1e-9, decay, 1500, groups, 0.1
			open.follows(t, "tiny steps", m, PlainSGD(m), windowings[:3]...)
		}
	}
}

// CheckLongBatch takes a batch with more terms than one float32 can add up, as a full batch may have.
func (open Opener) CheckLongBatch(t *testing.T) {
	for name, change := range map[string]func(*model.Model){
		"both layers": func(m *model.Model) { m.Decay = 0.1 },
		"tiny steps":  func(m *model.Model) { m.Epsilon = 1e-9 },
		"a sphere":    func(m *model.Model) { m.Sphere = 1 },
		"slope bits":  func(m *model.Model) { m.Activation.Kind, m.Train.A, m.Decay = model.ReLU, false, 0.1 },
	} {
		// With few rows the terms repeat, and so their roundings do not cancel.
		m := Teacher(3, 2, model.Tanh)
		rows := &samples.Table{X: []float64{1, 2, -1, 0.5, 0.25, -3}, Y: []float64{1, 2, 3}}
		m.Data = samples.Law{Kind: samples.File, Dim: 2, Table: rows, Cyclic: true}
		m.Epsilon, m.Steps, m.Batch = 0.1, 2, 3
		change(m)
		want := PlainSGD(m)
		m.Batch *= 20_000
		state, _ := Train(t, m, open.All(t, m), particles.Progress{})
		if e := RelativeError(m, particles.DecodeRows(state), want); !(e < Tolerance/10) {
			t.Errorf("%s: error %.2g of the distance moved", name, e)
		}
	}
}

// CheckLargeStepsOnASphere takes steps so large that the square of a step counts in ‖w‖², and with it the overlaps of
// the samples in a batch.
func (open Opener) CheckLargeStepsOnASphere(t *testing.T) {
	for _, batch := range []int{1, 2, 5, 12} {
		m := Teacher(70, 6, model.Tanh)
		m.Sphere, m.Batch, m.Epsilon, m.Decay, m.Steps = 0.7, batch, 0.05, 0.1, 30
		m.Blocks.Steps = int64(24 / batch)
		open.follows(t, "large steps", m, PlainSGD(m), particles.Progress{Window: 1}, particles.Progress{Window: 24})
	}
}

// CheckDivergence tests that every window finds the same divergence.
func (open Opener) CheckDivergence(t *testing.T) {
	m := Quadratic(100)
	m.Epsilon, m.Steps = 0.1, 1e6
	var first int64
	for _, windowing := range windowings {
		err := particles.NewTrainer(m, open.All(t, m), windowing).Advance(t.Context(), m.Steps)
		diverged, ok := errors.AsType[*particles.DivergedError](err)
		if !ok {
			t.Fatalf("%+v: got %v", windowing, err)
		}
		if first == 0 {
			first = diverged.Step
		}
		if diverged.Step != first || first > 200 {
			t.Errorf("%+v: diverged at step %d, and before at %d", windowing, diverged.Step, first)
		}
	}
}

// CheckBadFormulas tests that a target, a schedule or a temperature that fails is named.
func (open Opener) CheckBadFormulas(t *testing.T) {
	for want, spoil := range map[string]func(m *model.Model){
		"the target is NaN":           func(m *model.Model) { m.Data.Target = "log(x1)" },
		"the schedule gives step 101": func(m *model.Model) { m.Schedule = "1 - 1e4*t" },
		"the temperature is -":        func(m *model.Model) { m.Temperature, m.Cooling = 1, "1 - 1e4*t" },
		"needs labels of −1 and +1":   func(m *model.Model) { m.Loss = model.Logistic },
	} {
		m := Quadratic(10)
		spoil(m)
		err := particles.NewTrainer(m, open.All(t, m), particles.Progress{}).Advance(t.Context(), m.Steps)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
