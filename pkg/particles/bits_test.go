package particles_test

import (
	"crypto/sha256"
	"encoding/hex"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// The portable kernels round every product, so this holds on every CPU. Other blocks or windows change the hash.
func TestTheGoKernelsHaveTheSameBitsEverywhere(t *testing.T) {
	hash, open := sha256.New(), with(particles.Options{Kernel: "go"})
	models := []*model.Model{enginetest.Teacher(16_001, 2, model.Tanh)}
	models[0].Steps = 64
	for seed := range 40 {
		m := enginetest.VariedModel(seed)
		// These would go through the last bits of package math, which differ among CPUs.
		m.Loss, m.Schedule, m.Init.B.Kind = model.Square, "", model.Normal
		m.Activation = enginetest.Activations[seed%len(enginetest.Activations)]
		models = append(models, m)
	}
	for seed, m := range models {
		state, _ := enginetest.Train(t, m, open.All(t, m), enginetest.Windowing(seed))
		hash.Write(state)
	}
	if got, want := hex.EncodeToString(hash.Sum(nil)[:8]), "2ac27e794ca4f6ad"; got != want {
		t.Errorf("the particles hash to %s, want %s", got, want)
	}
}

func TestResidualsAloneRebuildTheParticles(t *testing.T) { best.CheckReplay(t) }

func TestResumingAfterEveryPauseKeepsTheBits(t *testing.T) { best.CheckResuming(t) }

func TestARunResumesUnderBlocksOfAnyLength(t *testing.T) { best.CheckChangingBlocks(t) }

func TestStartsDoNotDependOnN(t *testing.T) { best.CheckStarts(t) }
