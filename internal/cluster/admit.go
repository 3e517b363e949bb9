package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/cluster/fanout"
	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
)

// ErrBatch is the refusal of a batch that is too long for one exchange.
var ErrBatch = errors.New("a cluster takes batches")

// Admit waits for the quorum, and refuses a run that the workers cannot hold. A serial run must fit one of them.
func (p *Pool) Admit(ctx context.Context, m *model.Model, serial bool) error {
	if most := wire.MaxResiduals / m.Outputs(); m.BatchSize() > most {
		return fmt.Errorf("%w of at most %d samples: batch × outputs cannot pass %d", ErrBatch, most, wire.MaxResiduals)
	}
	if err := p.Gather(ctx); err != nil {
		return err
	}
	if p.checkMemory(m, serial) == nil {
		return nil
	}
	time.Sleep(time.Until(p.opened.Add(redialTime))) // more may be about to join
	return p.checkMemory(m, serial)
}

func (p *Pool) checkMemory(m *model.Model, serial bool) error {
	workers := fleet{p}.Workers()
	if len(workers) == 0 {
		return nil // they have just gone, and the run will wait for others
	}
	if serial {
		byMemory := func(a, b fanout.Worker) int { return cmp.Compare(a.Memory, b.Memory) }
		workers = []fanout.Worker{slices.MaxFunc(workers, byMemory)}
	}
	if fanout.Fits(m, workers) {
		return nil
	}
	var memory int64
	for _, w := range workers {
		memory += w.Memory
	}
	share := (m.N + len(workers) - 1) / len(workers)
	need := float64(len(workers)) * float64(layout.Of(m).ShardBytes(share)+wire.TableBytes(m))
	return fmt.Errorf("%d particles need about %.3g GB, and the workers have %.3g GB for them",
		m.N, need/1e9, float64(memory)/1e9)
}

// Gather waits for the quorum. Once that has been met, or the patience has run out, it returns at once.
func (p *Pool) Gather(ctx context.Context) error {
	if p.gathered.Load() {
		return nil
	}
	patient := ctx
	if p.config.Patience > 0 {
		var cancel context.CancelFunc
		patient, cancel = context.WithDeadline(ctx, p.opened.Add(p.config.Patience))
		defer cancel()
	}
	err := p.wait(patient, p.config.Quorum)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		p.config.Log.Warn("not all workers have joined in time: starting without the rest")
		err = p.wait(ctx, 1)
	}
	p.gathered.CompareAndSwap(false, err == nil)
	return err
}

// wait returns when so many workers are present.
func (p *Pool) wait(ctx context.Context, workers int) error {
	return p.until(ctx, func() bool {
		if len(p.members) < workers {
			p.config.Log.Info("waiting for workers", zap.Int("present", len(p.members)), zap.Int("wanted", workers))
		}
		return len(p.members) >= workers
	})
}
