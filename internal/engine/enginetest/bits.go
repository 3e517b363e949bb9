package enginetest

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/meanfield/meanfield/pkg/particles"
)

// CheckReplay tests that the committed residuals alone decide the particles.
func (open Opener) CheckReplay(t *testing.T) {
	for seed := range 60 {
		m, rng := RandomModel(seed), rand.New(rand.NewPCG(uint64(seed), 1))
		original := Fleet(t, m, open).(*fleet)
		want, _ := Train(t, m, original, Pace(seed))

		// The log arrives in other pieces, with idle tries between them.
		rebuilt := open.Whole(t, m)
		for log := original.log; len(log) > 0; {
			piece := batch(m) * (1 + rng.IntN(min(len(log)/batch(m), 60)))
			guess := make([]float64, batch(m)*rng.IntN(min((len(log)-piece)/batch(m), 40)+1))
			for k := range guess {
				guess[k] = pick(rng, log[piece+k], log[piece+k], log[piece+k], 0.5)
			}
			if err := rebuilt.Exchange(t.Context(), log[:piece], guess, &particles.Outcome{}); err != nil {
				t.Fatal(err)
			}
			log = log[piece:]
		}
		if !bytes.Equal(Must(rebuilt.Export(t.Context(), particles.Span{To: m.N})), want) {
			t.Errorf("seed %d: the rebuilt particles differ", seed)
		}
	}
}

// CheckResuming tests that resuming after every pause keeps the bits.
func (open Opener) CheckResuming(t *testing.T) {
	for seed := range 40 {
		m, progress := RandomModel(seed), Pace(seed)
		want, _ := Train(t, m, open.Whole(t, m), progress)
		var start particles.Start
		var state []byte
		for progress.Step < m.Steps {
			shard := Must(open(m, particles.Span{To: m.N}, start))
			trainer := particles.NewTrainer(m, shard, progress)
			trainer.Pause()
			if err := trainer.Advance(t.Context(), m.Steps); err != nil {
				t.Fatal(err)
			}
			progress = particles.Progress{}
			if err := json.Unmarshal(Must(json.Marshal(trainer.Progress())), &progress); err != nil {
				t.Fatal(err)
			}
			state = Must(shard.Export(t.Context(), particles.Span{To: m.N}))
			start = particles.Start{Step: progress.Step, State: bytes.NewReader(state)}
			shard.Close()
		}
		if !bytes.Equal(state, want) {
			t.Errorf("seed %d: the resumed run differs", seed)
		}
	}
}

// CheckStarts tests that particles start exactly at Model.StartRows, whatever N.
func (open Opener) CheckStarts(t *testing.T) {
	for seed := range 20 {
		m := RandomModel(seed)
		got := particles.DecodeRows(Must(open.Whole(t, m).Export(t.Context(), particles.Span{To: m.N})))
		wider := *m
		wider.N = 1e6
		if !slices.Equal(got, wider.StartRows(particles.Span{To: m.N})) {
			t.Errorf("seed %d: the first %d particles of a million start elsewhere", seed, m.N)
		}
	}
}
