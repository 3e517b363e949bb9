package fanout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/particles"
)

const (
	// A move takes about moveSeconds, and the time for the state to come in and go out again.
	moveSeconds        = 0.01
	moveBytesPerSecond = 300e6
	// A log of fewer samples is replayed sooner than the particles are copied.
	shortLog = 2048
)

// holdings returns how many slabs each worker holds, and how many it could.
func (e *Engine) holdings(workers []Worker) (held, room []int) {
	held, room = make([]int, len(workers)), make([]int, len(workers))
	for i, w := range workers {
		free := w.Memory - wire.TableBytes(e.model)
		for _, s := range e.shards {
			if s.worker.ID == w.ID {
				held[i] += s.end - s.first
				free -= layout.Of(e.model).ShardBytes(s.span.Len())
			}
		}
		room[i] = held[i] + sort.Search(layout.Of(e.model).Slabs(), func(slabs int) bool {
			// Slabs differ a little in size, so one more is allowed for.
			return layout.Of(e.model).ShardBytes(layout.Of(e.model).SlabSpan(0, min(slabs+2, layout.Of(e.model).Slabs())).Len()) > free
		})
	}
	return held, room
}

// fits reports whether the workers have the memory for all the slabs.
func (e *Engine) fits(workers []Worker) bool {
	_, room := e.holdings(workers)
	return sum(room) >= layout.Of(e.model).Slabs()
}

// gap returns the first run of slabs that no shard holds, which is empty if there is none.
func (e *Engine) gap() (first, end int) {
	for _, s := range e.shards {
		if s.first > first {
			return first, s.first
		}
		first = s.end
	}
	return first, layout.Of(e.model).Slabs()
}

// repair builds shards until every slab is held. All workers share each gap, so that they
// share the replay too.
func (e *Engine) repair(ctx context.Context) error {
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		first, end := e.gap()
		if first == end {
			return nil
		}
		workers, err := e.fleet.Await(ctx, e.fits)
		if err != nil {
			return err
		}
		held, room := e.holdings(workers)
		for i := range room {
			room[i] -= held[i]
		}
		var places []place
		for i, share := range apportion(end-first, e.balancer.speeds(workers), room) {
			if share > 0 {
				places = append(places, place{workers[i], first, first + share})
				first += share
			}
		}
		if err := e.buildAll(ctx, places); err != nil {
			return err
		}
	}
}

// buildAll adds the shards that could be built; a lost one leaves a gap.
func (e *Engine) buildAll(ctx context.Context, places []place) error {
	built, failures := make([]*shard, len(places)), make([]error, len(places))
	var group sync.WaitGroup
	for i, at := range places {
		group.Go(func() { built[i], failures[i] = e.build(ctx, at) })
	}
	group.Wait()
	var fatal error
	for i, s := range built {
		if s != nil {
			e.shards = append(e.shards, s)
			if !slices.Contains(e.kernels, s.worker.Kernel) {
				e.kernels = append(e.kernels, s.worker.Kernel)
			}
		} else if !errors.Is(failures[i], errLost) {
			fatal = failures[i]
		}
	}
	slices.SortFunc(e.shards, func(a, b *shard) int { return a.first - b.first })
	e.builds++
	e.balancer.restart()
	return fatal
}

func (e *Engine) drop(s *shard) {
	s.link.Close()
	e.shards = slices.DeleteFunc(e.shards, func(other *shard) bool { return other == s })
}

func (e *Engine) dropAll() {
	for _, s := range e.shards {
		s.link.Close()
	}
	e.shards = nil
}

// worthMoving reviews the shares.
func (e *Engine) worthMoving() bool {
	workers := e.fleet.Workers()
	held, room := e.holdings(workers)
	if sum(held) < layout.Of(e.model).Slabs() {
		return false // a worker has just gone, and the repair comes first
	}
	cost := moveSeconds + 2*float64(e.model.N)*float64(layout.Of(e.model).StateSize())/moveBytesPerSecond
	return e.balancer.review(workers, held, room, e.model.Steps-e.step, cost)
}

// tidy cuts the log, and gives up the shards if they are to move: the next call builds them anew.
// The particles must be at rest.
func (e *Engine) tidy(ctx context.Context) error {
	if len(e.log) > min(shortLog, e.logLimit) {
		copied, err := e.copyOut(ctx)
		if err != nil {
			return err
		}
		e.rebase(particles.Start{Step: e.step, State: copied}, copied)
	}
	if e.moving {
		e.dropAll()
		e.moving, e.balancer.sinceMove = false, 0
	}
	return nil
}

// copyOut writes all particles to a scratch file.
func (e *Engine) copyOut(ctx context.Context) (File, error) {
	file, err := e.fleet.Scratch()
	if err != nil {
		return nil, fmt.Errorf("keeping a copy of the particles: %w", err)
	}
	for part := range split(particles.Span{To: e.model.N}, wire.RowsPerChunk(layout.Of(e.model).StateSize())) {
		state, err := e.Export(ctx, part)
		if err == nil {
			_, err = file.Write(state)
		}
		if err != nil {
			file.Close()
			return nil, fmt.Errorf("keeping a copy of the particles: %w", err)
		}
	}
	return file, nil
}

// rebase makes the present step the one that shards are built from. own is the start's file, if
// the engine is to close it.
func (e *Engine) rebase(start particles.Start, own File) {
	if e.own != nil {
		e.own.Close()
	}
	e.base, e.own, e.log = start, own, e.log[:0]
	for _, s := range e.shards {
		s.applied = 0
	}
}
