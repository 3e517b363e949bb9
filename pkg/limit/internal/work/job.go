// Package work spreads loops over threads and counts what they cost.
//
// Cost is in units of about a nanosecond of one core, but it is computed from sizes and never read
// from a clock, so a solver stops at the same point on every machine.
package work

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
)

// ErrSpent says that a job has used up its allowance of work or memory.
var ErrSpent = errors.New("the work allowed is spent")

// MaxParts is the most parts that Split makes of a loop.
const MaxParts = 16

// partCost is the least cost that repays handing a part to another thread.
const partCost = 50e3

// Job is one computation. Its methods are for one goroutine.
type Job struct {
	Spent, Allowed float64

	ctx     context.Context
	threads int
}

// NewJob returns a job with no bound on its work. Zero threads means all.
func NewJob(ctx context.Context, threads int) *Job {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return &Job{Allowed: math.Inf(1), ctx: ctx, threads: threads}
}

// Err reports why the job must stop. From then on, Split leaves its loops undone.
func (j *Job) Err() error {
	if j.Spent > j.Allowed {
		return ErrSpent
	}
	return j.ctx.Err()
}

// Split runs a loop over n items, of the given cost in all, as consecutive parts. The parts do not
// depend on the number of threads, and each calls body for pieces of at most grain items.
func (j *Job) Split(n, grain int, cost float64, body func(part, from, to int)) {
	j.Spent += cost
	pieces := (n + grain - 1) / grain
	parts := max(1, min(pieces, int(min(cost/partCost, MaxParts))))
	var next atomic.Int64
	take := func() {
		for part := int(next.Add(1) - 1); part < parts; part = int(next.Add(1) - 1) {
			for piece := part * pieces / parts; piece < (part+1)*pieces/parts && j.Err() == nil; piece++ {
				body(part, piece*grain, min(n, (piece+1)*grain))
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(j.threads, parts) - 1 {
		helpers.Go(take)
	}
	take()
	helpers.Wait()
}

// Sum is Split for a loop whose pieces add to a vector of the given size.
func (j *Job) Sum(size, n, grain int, cost float64, body func(total []float64, from, to int)) []float64 {
	var totals [MaxParts][]float64
	totals[0] = make([]float64, size)
	j.Split(n, grain, cost, func(part, from, to int) {
		if totals[part] == nil {
			totals[part] = make([]float64, size)
		}
		body(totals[part], from, to)
	})
	for _, other := range totals[1:] {
		for i, value := range other {
			totals[0][i] += value
		}
	}
	return totals[0]
}
