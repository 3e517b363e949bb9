// Package enginetest holds the tests that every particles.Engine must pass, and their models.
package enginetest

import (
	"context"
	"testing"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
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
func Train(t testing.TB, m *model.Model, e particles.Engine, p particles.Progress) ([]byte, particles.Progress) {
	t.Helper()
	trainer := particles.NewTrainer(m, e, p)
	if err := trainer.Advance(t.Context(), m.Steps); err != nil {
		t.Fatal(err)
	}
	return Must(e.Export(t.Context(), model.Span{To: m.N})), trainer.Progress()
}

// Opener makes the engine under test.
type Opener func(m *model.Model, span model.Span, start particles.Start) (particles.Engine, error)

// All opens all the particles at step 0, until the test ends.
func (open Opener) All(t testing.TB, m *model.Model) particles.Engine {
	t.Helper()
	return open.until(t, m, model.Span{To: m.N})
}

func (open Opener) until(t testing.TB, m *model.Model, span model.Span) particles.Engine {
	t.Helper()
	e, err := open(m, span, particles.Start{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return e
}

var windowings = []particles.Progress{{}, {Link: particles.Cluster}, {Window: 1}, {Window: 5}, {Window: 64}}

// Windowing is a way to choose windows. Each comes with every kind of RandomModel.
func Windowing(seed int) particles.Progress {
	return windowings[(seed+seed/len(windowings))%len(windowings)]
}

// fleet is an Engine, as far as Train needs one, made of several shards. It logs what is committed.
type fleet struct {
	particles.Engine
	shards         []particles.Engine
	spans          []model.Span
	commits, tried []float64
}

// Fleet shares the particles out, a shard for each opener, as far as there are slabs.
func Fleet(t testing.TB, m *model.Model, openers ...Opener) particles.Engine {
	f, slabs := &fleet{}, layout.Of(m).Slabs()
	count := min(len(openers), slabs)
	for i, open := range openers[:count] {
		span := layout.Of(m).SlabSpan(i*slabs/count, (i+1)*slabs/count)
		f.shards, f.spans = append(f.shards, open.until(t, m, span)), append(f.spans, span)
	}
	return f
}

func (f *fleet) Exchange(ctx context.Context, commit, tried, guess []float64, out *particles.Outcome) error {
	if len(tried) == 0 {
		tried = commit
	}
	f.commits, f.tried = append(f.commits, commit...), append(f.tried, tried...)
	err := f.shards[0].Exchange(ctx, commit, tried, guess, out)
	for _, s := range f.shards[1:] {
		var own particles.Outcome
		if err := s.Exchange(ctx, commit, tried, guess, &own); err != nil {
			return err
		}
		engine.MergeSums(out.Sums, own.Sums)
		out.AddFeedback(own.Feedback)
	}
	return err
}

func (f *fleet) Export(ctx context.Context, _ model.Span) (state []byte, err error) {
	for i, s := range f.shards {
		state = append(state, Must(s.Export(ctx, f.spans[i]))...)
	}
	return state, nil
}
