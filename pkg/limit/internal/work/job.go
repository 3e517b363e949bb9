// Package work spreads loops over threads and counts what they cost, in seconds of one core.
package work

import (
	"context"
	"errors"
	"math"
	"runtime"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/team"
)

// ErrSpent says that a job has used up its allowance of work or memory.
var ErrSpent = errors.New("the work allowed is spent")

// Nanosecond is the unit in which the costs of loops are written.
const Nanosecond = 1e-9

const (
	maxParts  = 32
	partCost  = 10e3 * Nanosecond // the least that repays handing a part to another thread
	entryCost = 30 * Nanosecond   // likewise, for each entry of a sum that the part must have of its own
	// streamGrain is how many numbers of a few vectors stay in the first cache together.
	streamGrain = 1024
	// StreamCost is that of reading or writing one number of a long vector.
	StreamCost = 0.35 * Nanosecond
)

// Job is one computation. Its loops add their cost to Spent, and it stops when that passes Allowed or its context ends.
// Its methods are for one goroutine.
type Job struct {
	Spent, Allowed float64

	ctx  context.Context
	team *team.Team
}

// NewJob returns a job with no bound on its work, which must be closed. Zero threads means all.
func NewJob(ctx context.Context, threads int) *Job {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return &Job{Allowed: math.Inf(1), ctx: ctx, team: team.New(threads)}
}

// Close ends the job's threads.
func (j *Job) Close() { j.team.Close() }

// Team returns the job's threads.
func (j *Job) Team() *team.Team { return j.team }

// Err reports why the job must stop. From then on, its loops are left undone.
func (j *Job) Err() error {
	if j.Spent > j.Allowed {
		return ErrSpent
	}
	return j.ctx.Err()
}

// Unbilled does a task whose work neither counts against the job's allowance nor is stopped by it.
func (j *Job) Unbilled(task func()) {
	spent, allowed := j.Spent, j.Allowed
	j.Allowed = math.Inf(1)
	task()
	j.Spent, j.Allowed = spent, allowed
}

// Split runs a loop over n items, of the given cost in all, as consecutive parts. The parts do not
// depend on the number of threads, and each calls body for pieces of at most grain items.
func (j *Job) Split(n, grain int, cost float64, body func(from, to int)) {
	j.split(n, grain, cost, partCost, func(_, from, to int) { body(from, to) })
}

// Stream is Split for a loop that passes once over so many vectors of n numbers.
func (j *Job) Stream(n, vectors int, body func(from, to int)) {
	j.Split(n, streamGrain, StreamCost*float64(n*vectors), body)
}

// Sum is Split for a loop whose pieces add to a vector of the given size.
func (j *Job) Sum(size, n, grain int, cost float64, body func(total []float64, from, to int)) []float64 {
	var totals [maxParts][]float64
	totals[0] = make([]float64, size)
	j.split(n, grain, cost, partCost+entryCost*float64(size), func(part, from, to int) {
		if totals[part] == nil {
			totals[part] = make([]float64, size)
		}
		body(totals[part], from, to)
	})
	for _, other := range totals[1:] {
		if other != nil {
			floats.Add(totals[0], other)
		}
	}
	return totals[0]
}

func (j *Job) split(n, grain int, cost, least float64, body func(part, from, to int)) {
	j.Spent += cost
	pieces := (n + grain - 1) / grain
	parts := max(1, min(pieces, int(min(cost/least, maxParts))))
	j.team.Run(parts, parts, func(part int) {
		for piece := part * pieces / parts; piece < (part+1)*pieces/parts && j.Err() == nil; piece++ {
			body(part, piece*grain, min(n, (piece+1)*grain))
		}
	})
}
