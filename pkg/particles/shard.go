package particles

import (
	"context"
	"errors"

	"github.com/meanfield/meanfield/internal/engine/cpu"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

// Options say how a shard computes. The zero value is the fastest choice.
type Options struct {
	Threads int    // at most GOMAXPROCS are used; they never change the bits
	Kernel  string // one of Kernels()
}

// Kernels lists the tiers that this CPU runs, best first. Tiers agree to rounding.
func Kernels() (names []string) {
	for _, set := range kernel.Tiers {
		names = append(names, set.Name)
	}
	return names
}

// Shard is an [Engine] that holds a span of the particles in this process's memory.
// After a call that was cancelled, it can only be closed.
type Shard = cpu.Shard

var _ Engine = (*Shard)(nil)

// NewShard makes the particles of a span: all of them, or whole slabs of them. The model must not change
// while the shard is open.
func NewShard(m *model.Model, span model.Span, start Start, o Options) (*Shard, error) {
	return cpu.NewShard(m, span, start, o.Threads, o.Kernel)
}

// Train takes all the model's steps on this machine's cores, and returns the particles, one row after another.
func Train(ctx context.Context, m *model.Model) ([]float64, error) {
	all := model.Span{To: m.N}
	shard, err := NewShard(m, all, Start{}, Options{})
	if err != nil {
		return nil, err
	}
	var state []byte
	err = NewTrainer(m, shard, Progress{}).Advance(ctx, m.Steps)
	if err == nil {
		state, err = shard.Export(ctx, all)
	}
	return DecodeRows(state), errors.Join(err, shard.Close())
}
