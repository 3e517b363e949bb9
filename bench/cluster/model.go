//go:build linux

package main

import (
	"fmt"
	"math"
	"time"
)

// cost is the model of docs/cluster.md. Times are in µs.
type cost struct {
	compute   float64 // C: a step on one worker, without its exchanges
	rounds    float64 // r: exchanges a step
	exchange  float64 // E: an empty exchange with one worker
	perWorker float64 // o: what each further worker adds to an exchange
}

func (c cost) step(workers int) float64 {
	return c.compute/float64(workers) + c.rounds*(c.exchange+c.perWorker*float64(workers-1))
}

// paying is the most workers that still spend two thirds of their time computing.
func (c cost) paying() (workers int) {
	for workers = 1; c.compute/float64(workers+1) >= c.step(workers+1)*2/3; {
		workers++
	}
	return workers
}

var roundTrips = []time.Duration{0, time.Millisecond, 5 * time.Millisecond}

// model measures its constants on one worker, and predicts runs on two.
func model(b bench) {
	exchange, perWorker := b.constants()
	header("N", "d", "C, µs", "r", "loopback: predicted, measured µs", "1 ms", "5 ms")
	perParticle := map[int]cost{}
	for _, t := range []trial{
		{n: 4096, dim: 40, steps: 30_000}, {n: 200_000, dim: 40, steps: 1440}, {n: 1_000_000, dim: 40, steps: 480},
		{n: 1_000_000, dim: 4, steps: 600}, {n: 100_000, dim: 320, steps: 640},
	} {
		t.epsilon, t.workers = 1e-6, 1
		one := b.inTurns(t)[0]
		c := cost{compute: one.micros() - one.roundsPerStep()*exchange[0], rounds: one.roundsPerStep(), perWorker: perWorker}
		fmt.Printf("| %d | %d | %.0f | %.3f |", t.n, t.dim, c.compute, c.rounds)
		for i, roundTrip := range roundTrips {
			t.workers, t.roundTrip, t.relayed, c.exchange = 2, roundTrip, roundTrip > 0, exchange[i]
			fmt.Printf(" %.0f, %.0f |", c.step(2), b.inTurns(t)[0].micros())
		}
		fmt.Println()
		c.compute /= float64(t.n)
		perParticle[t.dim] = c // the largest N comes last
	}
	fmt.Println()
	extrapolate(perParticle)
}

// constants times lock-step on next to no particles.
func (b bench) constants() (exchange []float64, perWorker float64) {
	empty := trial{n: 64, dim: 4, epsilon: 1e-6, workers: 1, window: 1}
	for _, roundTrip := range roundTrips {
		empty.roundTrip, empty.relayed, empty.steps = roundTrip, roundTrip > 0, int(300*time.Millisecond/(roundTrip+100*time.Microsecond))
		exchange = append(exchange, b.inTurns(empty)[0].micros())
		fmt.Printf("E = %.0f µs with a round trip of %s\n", exchange[len(exchange)-1], roundTrip)
	}
	// Here the workers share the coordinator's cores, so its own processor time is what carries over.
	short := trial{n: 16_384, dim: 40, epsilon: 1e-6, steps: 100, workers: 16, window: 1}
	long := short
	long.steps += 1500
	perWorker = float64((b.run(long).processorTime - b.run(short).processorTime).Microseconds()) / 1500 / 16
	fmt.Printf("o = %.0f µs\n\n", perWorker)
	return exchange, perWorker
}

// extrapolate tabulates the model for workers of 16 cores, as if each core were as fast as this one.
func extrapolate(perParticle map[int]cost) {
	const cores = 16
	header("N", "d", "round trip 0.1 ms: workers, ms a step", "1 ms", "10 ms")
	for _, dim := range []int{4, 40, 320} {
		for power := 6; power <= 9; power++ {
			c := perParticle[dim]
			c.compute *= math.Pow10(power) / cores
			fmt.Printf("| 1e%d | %d |", power, dim)
			for _, c.exchange = range []float64{200, 1100, 10_100} {
				fmt.Printf(" %d, %.2g |", c.paying(), c.step(c.paying())/1000)
			}
			fmt.Println()
		}
	}
}
