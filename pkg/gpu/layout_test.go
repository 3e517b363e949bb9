package gpu

import (
	"errors"
	"slices"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/kernel/tabulate"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

func TestTheCheckOfAGPUUsesEverySweepAndForm(t *testing.T) {
	rows, forms := slices.Clone(chunkRows), map[kernel.Form]bool{}
	for _, m := range checkModels() {
		rows = slices.DeleteFunc(rows, func(size int) bool { return size == shapeOf(m).rows })
		forms[enginetest.Must(tabulate.Activation(m.Activation)).Form] = true
	}
	if len(rows) > 0 || len(forms) != len(kernel.Sets[0].Steps) {
		t.Errorf("it leaves out the sweeps %v, and has the forms %v", rows, forms)
	}
}

func TestAGPUsOwnBlocksKeepASmallWInSharedMemory(t *testing.T) {
	for dim, rows := range map[int]int{1: 24, 37: 24, 40: 24, 41: 48, 320: 48} {
		for _, batch := range []int{1, 5} {
			m := enginetest.Isotropic(1e6, dim)
			m.Batch = batch
			m.Blocks.Steps = BlockSteps(m)
			s := shapeOf(m)
			if _, onChip := s.shared(); s.rows != rows || onChip != (dim <= 40) {
				t.Errorf("d = %d, batch %d: chunks of %d; w is in shared memory: %v", dim, batch, s.rows, onChip)
			}
		}
	}
}

func TestSeveralOutputsAreRefused(t *testing.T) {
	m := enginetest.Classes(1, 2, 3, model.ReLU)
	if _, err := new(Device).NewShard(m, model.Span{To: 1}, particles.Start{}); !errors.Is(err, ErrOutputs) {
		t.Errorf("got %v", err)
	}
}

func TestAHundredMillionParticlesFitEightyGigabytes(t *testing.T) {
	m := enginetest.Isotropic(1e8, 40)
	if bytes := ShardBytes(m, m.N); bytes < int64(m.N*layout.Of(m).StateSize()) || bytes > 35e9 {
		t.Errorf("they need %d bytes", bytes)
	}
}
