package enginetest

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// CheckReplay tests that the commits alone decide the particles.
func (open Opener) CheckReplay(t *testing.T) {
	for seed := range 60 {
		open.replays(t, RandomModel(seed), seed)
	}
}

func (open Opener) replays(t *testing.T, m *model.Model, seed int) {
	rng, batch := rand.New(rand.NewPCG(uint64(seed), 1)), m.ResidualsPerStep()
	original := Fleet(t, m, open).(*fleet)
	want, _ := Train(t, m, original, Windowing(seed))

	// The commits arrive in other pieces, with idle tries between them.
	rebuilt := open.All(t, m)
	for commits, tried := original.commits, original.tried; len(commits) > 0; {
		piece := batch * (1 + rng.IntN(min(len(commits)/batch, 60)))
		guess := make([]float64, batch*rng.IntN(min((len(commits)-piece)/batch, 40)+1))
		for k := range guess {
			guess[k] = pick(rng, tried[piece+k], tried[piece+k], tried[piece+k], 0.5)
		}
		err := rebuilt.Exchange(t.Context(), commits[:piece], tried[:piece], guess, &particles.Outcome{})
		if err != nil {
			t.Fatal(err)
		}
		commits, tried = commits[piece:], tried[piece:]
	}
	if !bytes.Equal(Must(rebuilt.Export(t.Context(), model.Span{To: m.N})), want) {
		t.Errorf("seed %d: the rebuilt particles differ", seed)
	}
}

// CheckResuming tests that resuming after every pause keeps the bits.
func (open Opener) CheckResuming(t *testing.T) {
	for seed := range 40 {
		open.resumes(t, RandomModel(seed), seed)
	}
	piloted := Teacher(16_001, 2, model.Tanh)
	piloted.Steps = 64
	open.resumes(t, piloted, 0)
}

func (open Opener) resumes(t *testing.T, m *model.Model, seed int) {
	want, _ := Train(t, m, open.All(t, m), Windowing(seed))
	if !bytes.Equal(open.withPauses(t, m, Windowing(seed), func() {}), want) {
		t.Errorf("seed %d: the resumed run differs", seed)
	}
}

// withPauses trains a model, and goes on with a new engine and a new trainer wherever it can. It calls a hook before it
// opens each engine, and returns the final state.
func (open Opener) withPauses(t *testing.T, m *model.Model, progress particles.Progress, hook func()) (state []byte) {
	var start particles.Start
	for progress.Step < m.Steps {
		hook()
		shard := Must(open(m, model.Span{To: m.N}, start))
		trainer := particles.NewTrainer(m, shard, progress)
		trainer.Pause()
		if err := trainer.Advance(t.Context(), m.Steps); err != nil {
			t.Fatal(err)
		}
		progress = particles.Progress{}
		if err := json.Unmarshal(Must(json.Marshal(trainer.Progress())), &progress); err != nil {
			t.Fatal(err)
		}
		state = Must(shard.Export(t.Context(), model.Span{To: m.N}))
		start = particles.Start{Step: progress.Step, State: bytes.NewReader(state)}
		shard.Close()
	}
	return state
}

// CheckChangingBlocks tests that a run may resume under blocks of any length, as it must if it comes from a release
// that chose others. The length changes after every pause, so most pauses fall inside a block of the new length.
func (open Opener) CheckChangingBlocks(t *testing.T) {
	models := []*model.Model{Teacher(16_001, 2, model.Tanh)} // which has a pilot
	for seed := range 30 {
		models = append(models, VariedModel(seed))
	}
	for seed, m := range models {
		rng := rand.New(rand.NewPCG(uint64(seed), 3))
		state := open.withPauses(t, m, Windowing(seed), func() { m.Blocks.Steps = 1 + rng.Int64N(50) })
		if e := RelativeError(m, particles.DecodeRows(state), PlainSGD(m)); !(e < Tolerance) {
			t.Errorf("seed %d: error %.2g of the distance moved", seed, e)
		}
	}
}

// CheckStarts tests that particles start exactly at Model.StartRows, whatever N.
func (open Opener) CheckStarts(t *testing.T) {
	for seed := range 20 {
		open.starts(t, RandomModel(seed), seed)
	}
}

func (open Opener) starts(t *testing.T, m *model.Model, seed int) {
	got := Must(open.All(t, m).Export(t.Context(), model.Span{To: m.N}))
	wider := *m
	wider.N = 1e6
	want := particles.EncodeRows(wider.StartRows(model.Span{To: m.N}))
	if !slices.Equal(particles.DecodeRows(got), particles.DecodeRows(want)) {
		t.Errorf("seed %d: the first %d particles of a million start elsewhere", seed, m.N)
	}
}
