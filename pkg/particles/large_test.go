package particles_test

import (
	"bytes"
	"context"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/pkg/particles"
)

type logged struct {
	particles.Engine
	log []float64
}

func (l *logged) Exchange(ctx context.Context, commit, guess []float64, out *particles.Outcome) error {
	l.log = append(l.log, commit...)
	return l.Engine.Exchange(ctx, commit, guess, out)
}

// These sizes bring in what small shards leave out: prefetching, several parts for each thread,
// a history written over z, and a replay in several sweeps.
func TestLargeShardsMatchPlainLoopAndReplay(t *testing.T) {
	for _, c := range []struct {
		n, dim     int
		epsilon    float64
		steps      int64
		activation int
	}{
		{140_001, 3, 1e-6, 150, 1}, {25_000, 17, 3e-5, 240, 0}, {9000, 17, 3e-5, 240, 2},
		{130, 600, 1e-6, 200, 1}, {70, 20, 1e-5, 2500, 1},
	} {
		m := enginetest.Isotropic(c.n, c.dim)
		m.Epsilon, m.Steps, m.Activation = c.epsilon, c.steps, enginetest.Activations[c.activation]
		engine := &logged{Engine: best.Whole(t, m)}
		state, _ := enginetest.Train(t, m, engine, particles.Progress{})
		if e := enginetest.RelativeError(m, particles.DecodeRows(state), enginetest.PlainSGD(m)); !(e < 1e-4) {
			t.Errorf("%+v: error %.2g of the distance moved", c, e)
		}
		replayed := with(particles.Options{Threads: 1}).Whole(t, m)
		if err := replayed.Exchange(t.Context(), engine.log, nil, nil); err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(state, enginetest.Must(replayed.Export(t.Context(), particles.Span{To: m.N}))) {
			t.Errorf("%+v: the replay differs", c)
		}
	}
}
