package fanout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

const (
	// A move takes about moveSeconds, and the time for the state to come in and go out again.
	moveSeconds        = 0.01
	moveBytesPerSecond = 300e6
	// A log of fewer samples is replayed sooner than the particles are copied.
	shortLog = 2048
)

// slabsWithin is how many slabs a shard can have in so many bytes.
func slabsWithin(l layout.Layout, bytes int64) int {
	return sort.Search(l.Slabs(), func(slabs int) bool {
		// Slabs differ a little in size, so one more is allowed for.
		return l.ShardBytes(l.SlabSpan(0, min(slabs+2, l.Slabs())).Len()) > bytes
	})
}

// Fits reports whether idle workers have the memory for a valid model.
func Fits(m *model.Model, workers []Worker) bool {
	return (&Engine{layout: layout.Of(m)}).fits(workers)
}

func (e *Engine) fits(workers []Worker) bool {
	_, room := e.holdings(workers)
	return sum(room) >= e.layout.Slabs()
}

// holdings returns how many slabs each worker holds, and how many it may.
func (e *Engine) holdings(workers []Worker) (held, room []int) {
	held, room = make([]int, len(workers)), make([]int, len(workers))
	for i, w := range workers {
		memory := w.Memory - wire.TableBytes(e.layout.Model)
		free := memory
		for _, s := range e.shards {
			if s.worker.ID == w.ID {
				held[i] += s.end - s.first
				free -= e.layout.ShardBytes(s.span.Len())
			}
		}
		room[i] = held[i] + slabsWithin(e.layout, free)
		if free < 0 { // its part has shrunk, since another worker has joined on its machine
			room[i] = min(held[i], slabsWithin(e.layout, memory))
		}
	}
	return held, room
}

// gap returns the first run of slabs that no shard holds, which is empty if there is none.
func (e *Engine) gap() (first, end int) {
	for _, s := range e.shards {
		if s.first > first {
			return first, s.first
		}
		first = s.end
	}
	return first, e.layout.Slabs()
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
			room[i] = max(room[i]-held[i], 0)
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
		if s == nil {
			fatal = cmp.Or(fatal, e.classify(places[i].worker, failures[i]))
			continue
		}
		e.shards = append(e.shards, s)
		if !slices.Contains(e.kernels, s.worker.Kernel) {
			e.kernels = append(e.kernels, s.worker.Kernel)
		}
	}
	slices.SortFunc(e.shards, func(a, b *shard) int { return a.first - b.first })
	e.builds++
	e.balancer.restart()
	return fatal
}

func (e *Engine) drop(s *shard) {
	s.stream.Close()
	e.shards = slices.DeleteFunc(e.shards, func(other *shard) bool { return other == s })
}

func (e *Engine) dropAll() {
	for _, s := range e.shards {
		s.stream.Close()
	}
	e.shards = nil
}

// worthMoving reviews the shares.
func (e *Engine) worthMoving() bool {
	workers := e.fleet.Workers()
	held, room := e.holdings(workers)
	if min(sum(held), sum(room)) < e.layout.Slabs() {
		return false // a worker has just gone, and the repair comes first
	}
	cost := moveSeconds + 2*float64(e.layout.N)*float64(e.layout.StateSize())/moveBytesPerSecond
	return e.balancer.review(workers, held, room, e.layout.Steps-e.step, cost)
}

// compact replaces the log by a copy of the particles, and gives up the shards if they are to move: the next call
// builds them anew. The particles must be at the end of a block.
func (e *Engine) compact(ctx context.Context) error {
	if e.log.len() > min(shortLog, e.logLimit) {
		copied, err := e.copyOut(ctx)
		if err != nil {
			return err
		}
		e.rebase(particles.Start{Step: e.step, State: copied}, copied)
	}
	if e.moving {
		e.dropAll()
		e.moving = false
		e.balancer.sinceMove = 0
	}
	return nil
}

// copyOut writes all particles to a scratch file.
func (e *Engine) copyOut(ctx context.Context) (File, error) {
	file, err := e.fleet.Scratch()
	if err != nil {
		return nil, fmt.Errorf("keeping a copy of the particles: %w", err)
	}
	for part := range e.all().Pieces(wire.RowsPerChunk(e.layout.StateSize())) {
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

// rebase makes the present step the one that shards are built from. file is the start's, if
// the engine is to close it.
func (e *Engine) rebase(start particles.Start, file File) {
	if e.baseFile != nil {
		e.baseFile.Close()
	}
	e.base, e.baseFile, e.log = start, file, e.log.slice(0, 0)
	for _, s := range e.shards {
		s.applied = 0
	}
}
