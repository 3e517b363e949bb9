package fanout

import (
	"maps"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/numeric"
)

// Times are seconds of computing, as the workers report them.
const (
	reviewEvery = 0.05 // long enough to measure speeds over
	speedMemory = 1.0  // how long a measured speed takes to fade by 1/e
	leastGain   = 0.1  // share of the time that a move must save, unless it puts an idle worker to use
)

// apportion shares slabs out so that the slowest worker finishes as early as can be. Worker i gets
// at most room[i], and the rooms add up to at least slabs.
func apportion(slabs int, speeds []float64, room []int) []int {
	shares := make([]int, len(speeds))
	fill := func(seconds float64) (total int) {
		for i, speed := range speeds {
			shares[i] = int(min(seconds*speed, float64(room[i])))
			total += shares[i]
		}
		return total
	}
	tooShort := func(seconds float64) bool { return fill(seconds) < slabs }
	early, _ := numeric.Bisect(0, float64(slabs)/slices.Min(speeds), tooShort)
	for left := slabs - fill(early); left > 0; left-- {
		best, soonest := 0, math.Inf(1)
		for i, speed := range speeds {
			if finish := float64(shares[i]+1) / speed; shares[i] < room[i] && finish < soonest {
				best, soonest = i, finish
			}
		}
		shares[best]++
	}
	return shares
}

// balancer learns how fast workers are and says when moving slabs pays. Its choices change the
// speed of a run, never its bits.
type balancer struct {
	threadSpeed map[uint64]float64 // a thread's speed on each worker, relative to the average

	// Since the last review:
	busy    map[uint64]float64
	slowest float64
	steps   int64

	sinceMove float64
}

func newBalancer() *balancer {
	return &balancer{threadSpeed: map[uint64]float64{}, busy: map[uint64]float64{}}
}

func (b *balancer) record(worker uint64, seconds float64) {
	b.busy[worker] += seconds
	b.slowest = max(b.slowest, b.busy[worker])
}

func (b *balancer) due() bool { return b.slowest >= reviewEvery }

// restart forgets what has been recorded, which the slabs' new places would distort.
func (b *balancer) restart() {
	clear(b.busy)
	b.slowest, b.steps = 0, 0
}

func (b *balancer) threadSpeedOf(w Worker) float64 {
	if threadSpeed, known := b.threadSpeed[w.ID]; known {
		return threadSpeed
	}
	return 1
}

func (b *balancer) speeds(workers []Worker) []float64 {
	speeds := make([]float64, len(workers))
	for i, w := range workers {
		speeds[i] = b.threadSpeedOf(w) * float64(w.Threads)
	}
	return speeds
}

// learn blends the latest speeds into the known ones. Worker i has held held[i] slabs.
func (b *balancer) learn(workers []Worker, held []int) {
	measured := make([]float64, len(workers))
	var total, expected float64
	for i, w := range workers {
		if held[i] > 0 && b.busy[w.ID] > 0 {
			measured[i] = float64(held[i]) / b.busy[w.ID] / float64(w.Threads)
			total += measured[i]
			expected += b.threadSpeedOf(w)
		}
	}
	weight := -math.Expm1(-b.slowest / speedMemory)
	for i, w := range workers {
		if measured[i] > 0 {
			b.threadSpeed[w.ID] = (1-weight)*b.threadSpeedOf(w) + weight*measured[i]*expected/total
		}
	}
	maps.DeleteFunc(b.threadSpeed, func(id uint64, _ float64) bool {
		return !slices.ContainsFunc(workers, func(w Worker) bool { return w.ID == id })
	})
}

// review reports whether to share the slabs out afresh, at a cost of so many seconds.
func (b *balancer) review(workers []Worker, held, room []int, stepsLeft int64, cost float64) bool {
	defer b.restart()
	b.learn(workers, held)
	b.sinceMove += b.slowest
	speeds := b.speeds(workers)
	var now, then float64
	newcomer := false
	for i, share := range apportion(sum(held), speeds, room) {
		now, then = max(now, float64(held[i])/speeds[i]), max(then, float64(share)/speeds[i])
		newcomer = newcomer || held[i] == 0 && share > 0
	}
	gain := 1 - then/now
	if ahead := b.slowest / float64(max(b.steps, 1)) * float64(stepsLeft); gain*ahead <= cost {
		return false
	}
	if newcomer {
		return b.sinceMove >= cost
	}
	// Waiting until the imbalance has cost as much as a move keeps noise from causing many.
	return gain > leastGain && b.sinceMove >= speedMemory && gain*b.sinceMove >= cost
}

func sum(values []int) (total int) {
	for _, value := range values {
		total += value
	}
	return total
}
