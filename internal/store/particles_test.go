package store

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/meanfield/meanfield/internal/npy"
	"github.com/meanfield/meanfield/pkg/particles"
)

func TestFinalParticlesAreReadAsAStateAtAnyOffset(t *testing.T) {
	const n, width = 7, 3
	f, err := Claim(t.TempDir(), KindRun, "a")
	check(t, err)
	defer f.Close()
	random, rows := rand.New(rand.NewPCG(1, 2)), make([]float64, n*width)
	for i := range rows {
		rows[i] = random.NormFloat64()
	}
	run := &Run{Key: "a", N: n, Status: Finished, Summary: Summary{Steps: 5}}
	chunks := func(yield func([]float64, error) bool) { yield(rows, nil) }
	check(t, f.StageParticles(run, 5, npy.Write(n, width, chunks)))
	check(t, f.AddRun(run))
	start, err := f.FinalState(run, width)
	check(t, err)
	want := particles.EncodeRows(rows)
	for range 100 {
		from := random.IntN(len(want))
		got := make([]byte, 1+random.IntN(len(want)-from))
		_, err := start.State.ReadAt(got, int64(from))
		if err != nil || !bytes.Equal(got, want[from:][:len(got)]) {
			t.Fatalf("%d bytes at %d are wrong: %v", len(got), from, err)
		}
	}
	check(t, os.Truncate(f.Path(ParticlesName), 200))
	if _, err := f.FinalState(run, width); err == nil {
		t.Error("particles that were cut short are a state")
	}
}
