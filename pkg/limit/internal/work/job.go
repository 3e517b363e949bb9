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

// PerSecond is about the work that one core does in a second.
const PerSecond = 1e9

const (
	maxParts = 16
	partCost = 10e3 // the least that repays handing a part to another thread
)

// Job is one computation. Its methods are for one goroutine.
type Job struct {
	Spent, Allowed float64
	// Reach is the furthest time that an integration passed before the work Glance was spent.
	Reach, Glance float64

	ctx     context.Context
	threads int
	current atomic.Pointer[loop]
	helpers atomic.Int64
}

// NewJob returns a job with no bound on its work. Zero threads means all.
func NewJob(ctx context.Context, threads int) *Job {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return &Job{Allowed: math.Inf(1), ctx: ctx, threads: threads}
}

// Pass notes that an integration has come to the time u.
func (j *Job) Pass(u float64) {
	if j.Spent <= j.Glance {
		j.Reach = max(j.Reach, u)
	}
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
func (j *Job) Split(n, grain int, cost float64, body func(from, to int)) {
	j.split(n, grain, cost, partCost, func(_, from, to int) { body(from, to) })
}

func (j *Job) split(n, grain int, cost, least float64, body func(part, from, to int)) {
	j.Spent += cost
	pieces := (n + grain - 1) / grain
	parts := max(1, min(pieces, int(min(cost/least, maxParts))))
	l := &loop{parts: int64(parts), do: func(part int) {
		for piece := part * pieces / parts; piece < (part+1)*pieces/parts && j.Err() == nil; piece++ {
			body(part, piece*grain, min(n, (piece+1)*grain))
		}
	}}
	l.done.Add(parts)
	j.current.Store(l)
	for j.helpers.Load() < int64(min(j.threads, parts)-1) {
		j.helpers.Add(1)
		go j.help()
	}
	l.take()
	for spin := 0; spin < spins && l.finished.Load() < l.parts; spin++ {
		runtime.Gosched()
	}
	l.done.Wait()
	j.current.Store(nil)
}

// spins is how long a thread looks for work before it sleeps: waking one takes as long as a small loop.
const spins = 1000

type loop struct {
	do             func(part int)
	parts          int64
	next, finished atomic.Int64
	done           sync.WaitGroup
}

func (l *loop) take() (took bool) {
	for l.next.Load() < l.parts {
		if part := l.next.Add(1) - 1; part < l.parts {
			l.do(int(part))
			l.finished.Add(1)
			l.done.Done()
			took = true
		}
	}
	return took
}

// help joins in loops for as long as they follow closely.
func (j *Job) help() {
	defer j.helpers.Add(-1)
	for spin := 0; spin < spins; spin++ {
		if l := j.current.Load(); l != nil && l.take() {
			spin = 0
		}
		runtime.Gosched()
	}
}

// Sum is Split for a loop whose pieces add to a vector of the given size.
func (j *Job) Sum(size, n, grain int, cost float64, body func(total []float64, from, to int)) []float64 {
	var totals [maxParts][]float64
	totals[0] = make([]float64, size)
	j.split(n, grain, cost, partCost+30*float64(size), func(part, from, to int) {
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
