// Package enginetest holds the tests that every particles.Engine must pass, and their models.
package enginetest

import (
	"context"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Must panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Train returns the final state and progress.
func Train(t testing.TB, m *particles.Model, e particles.Engine, p particles.Progress) ([]byte, particles.Progress) {
	t.Helper()
	trainer := particles.NewTrainer(m, e, p)
	if err := trainer.Advance(t.Context(), m.Steps); err != nil {
		t.Fatal(err)
	}
	return Must(e.Export(t.Context(), particles.Span{To: m.N})), trainer.Progress()
}

// Opener makes the engine under test.
type Opener func(m *particles.Model, span particles.Span, start particles.Start) (particles.Engine, error)

// Whole opens all the particles at step 0, until the test ends.
func (open Opener) Whole(t testing.TB, m *particles.Model) particles.Engine {
	t.Helper()
	return open.until(t, m, particles.Span{To: m.N})
}

func (open Opener) until(t testing.TB, m *particles.Model, span particles.Span) particles.Engine {
	t.Helper()
	e, err := open(m, span, particles.Start{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return e
}

var paces = []particles.Progress{{}, {Link: particles.Cluster}, {Window: 1}, {Window: 5}, {Window: 64}}

// Pace is a way to choose windows. Each comes with every kind of RandomModel.
func Pace(seed int) particles.Progress { return paces[(seed+seed/len(paces))%len(paces)] }

// fleet is an Engine, as far as Train needs one, made of several shards. It logs what is committed.
type fleet struct {
	particles.Engine
	shards []particles.Engine
	spans  []particles.Span
	log    []float64
}

// Fleet shares the particles out, a shard for each opener, as far as there are slabs.
func Fleet(t testing.TB, m *particles.Model, openers ...Opener) particles.Engine {
	f, count := &fleet{}, min(len(openers), layout.Of(m).Slabs())
	for i, open := range openers[:count] {
		span := layout.Of(m).SlabSpan(i*layout.Of(m).Slabs()/count, (i+1)*layout.Of(m).Slabs()/count)
		f.shards, f.spans = append(f.shards, open.until(t, m, span)), append(f.spans, span)
	}
	return f
}

func (f *fleet) Exchange(ctx context.Context, commit, guess []float64, out *particles.Outcome) error {
	f.log = append(f.log, commit...)
	err := f.shards[0].Exchange(ctx, commit, guess, out)
	for _, s := range f.shards[1:] {
		var own particles.Outcome
		if err := s.Exchange(ctx, commit, guess, &own); err != nil {
			return err
		}
		for k, sum := range own.Sums {
			out.Sums[k].Merge(sum)
		}
		out.AddFeedback(own.Feedback)
	}
	return err
}

func (f *fleet) Export(ctx context.Context, _ particles.Span) (state []byte, err error) {
	for i, s := range f.shards {
		state = append(state, Must(s.Export(ctx, f.spans[i]))...)
	}
	return state, nil
}
