package study

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// recountEvery is how soon a worker that joins is given runs.
const recountEvery = 200 * time.Millisecond

// schedule trains the jobs: serial ones side by side, a thread each, and the others one at a time.
// After an error it stops those under way, which save checkpoints.
func (s *Study) schedule(ctx context.Context) error {
	ctx, stopAll := context.WithCancelCause(ctx)
	defer stopAll(nil)
	recount := time.NewTicker(recountEvery)
	defer recount.Stop()

	queue, finished := inOrder(s.jobs), make(chan error)
	running, sideBySide := 0, false
	var failure error
	for running > 0 || len(queue) > 0 {
		if len(queue) > 0 && (running == 0 || sideBySide && queue[0].serial && running < s.Backend.Threads()) {
			next := queue[0]
			queue, running, sideBySide = queue[1:], running+1, next.serial
			go func() { finished <- s.train(ctx, next) }()
			continue
		}
		select {
		case <-recount.C:
		case err := <-finished:
			running--
			if err != nil && !errors.Is(err, context.Canceled) {
				failure = cmp.Or(failure, err)
			}
			if err != nil {
				stopAll(err)
				queue = nil
			}
		}
	}
	return cmp.Or(failure, ctx.Err())
}

// awaitSolver holds the limits that are solved at once to this process's threads, however many runs the workers take.
func (s *Study) awaitSolver() (release func()) {
	s.solvers <- struct{}{}
	return func() { <-s.solvers }
}

// inOrder keeps the runs of one limit together, so that few solutions are in memory at once.
// Among them the serial runs go first, longest first, so that the threads finish together.
func inOrder(jobs []*job) []*job {
	type place struct {
		group int
		rank  float64
	}
	groups, places := map[*sharedLimit]int{}, map[*job]place{}
	for i, j := range jobs {
		if _, seen := groups[j.limit]; !seen {
			groups[j.limit] = i
		}
		rank := coreSeconds(j.run)
		if j.serial {
			rank = -rank
		}
		places[j] = place{groups[j.limit], rank}
	}
	return slices.SortedStableFunc(slices.Values(jobs), func(a, b *job) int {
		return cmp.Or(places[a].group-places[b].group, cmp.Compare(places[a].rank, places[b].rank))
	})
}
