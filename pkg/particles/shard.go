package particles

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/engine/cpu"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/engine/plain"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

// Options say how a shard computes. The zero value is the fastest choice.
type Options struct {
	Threads int    // at most GOMAXPROCS are used; they never change the bits
	Kernel  string // one of Kernels()
}

// Plain names the plain engine, which takes the step of package model as it is written there. It serves every model,
// and is far slower than the vector kernels.
const Plain = plain.Name

// Kernels lists what can compute on this CPU, fastest first: the vector kernels for each of its instruction sets, and
// then [Plain]. They all agree to rounding.
func Kernels() (names []string) {
	for _, set := range kernel.Sets {
		names = append(names, set.Name)
	}
	return append(names, Plain)
}

// Accelerated returns nil if the vector kernels can train the model. Otherwise it gives the reason, such as an
// activation that none of their tables holds.
func Accelerated(m *model.Model) error { return layout.Of(m).Unsupported() }

// NewShard returns an Engine that holds a span of the particles in this process's memory: all of them, or whole slabs
// of them. A model that is not [Accelerated] gets the plain engine, whatever the options say.
//
// The model must not change while the shard is open. After a call that was cancelled, the shard can only be closed.
func NewShard(m *model.Model, span model.Span, start Start, o Options) (Engine, error) {
	names := Kernels()
	chosen := slices.Index(names, cmp.Or(strings.ToLower(o.Kernel), names[0]))
	if chosen < 0 {
		return nil, fmt.Errorf("this CPU has no kernel %q; it has %s", o.Kernel, strings.Join(names, ", "))
	}
	if err := m.Validate(); err != nil {
		return nil, err
	}
	threads := runtime.GOMAXPROCS(0)
	if o.Threads > 0 {
		threads = min(threads, o.Threads)
	}
	if names[chosen] == Plain || Accelerated(m) != nil {
		return plain.NewShard(m, span, start, threads)
	}
	return cpu.NewShard(m, span, start, threads, kernel.Sets[chosen])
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
