//go:build linux

package main

import (
	"fmt"
	"time"
)

// cost is the model of a step in docs/cluster.md. Times are in µs.
type cost struct {
	compute   float64 // C: a step on one worker, without its exchanges
	rounds    float64 // r: exchanges a step
	exchange  float64 // E: an empty exchange with one worker
	perWorker float64 // o: what each further worker adds to an exchange
}

func (c cost) step(workers int) float64 {
	return c.compute/float64(workers) + c.rounds*(c.exchange+c.perWorker*float64(workers-1))
}

var roundTrips = []time.Duration{0, time.Millisecond, 5 * time.Millisecond}

// model measures its constants on one worker, and predicts runs on two.
func model(b bench) {
	exchange, perWorker := b.constants()
	header("N", "d", "C, µs", "r", "loopback: predicted, measured µs", "1 ms", "5 ms")
	for _, t := range []trial{
		{n: 4096, dim: 40, steps: 30_000}, {n: 200_000, dim: 40, steps: 1440}, {n: 1_000_000, dim: 40, steps: 480},
		{n: 1_000_000, dim: 4, steps: 600}, {n: 100_000, dim: 320, steps: 640},
	} {
		t.epsilon, t.workers = 1e-6, 1
		one := b.inTurns(t)[0]
		c := cost{rounds: one.roundsPerStep(), perWorker: perWorker}
		c.compute = one.micros() - c.rounds*exchange[0]
		fmt.Printf("| %d | %d | %.0f | %.3f |", t.n, t.dim, c.compute, c.rounds)
		for i, roundTrip := range roundTrips {
			t.workers, t.roundTrip, t.relayed, c.exchange = 2, roundTrip, roundTrip > 0, exchange[i]
			fmt.Printf(" %.0f, %.0f |", c.step(2), b.inTurns(t)[0].micros())
		}
		fmt.Println()
	}
}

// constants times lock-step on next to no particles.
func (b bench) constants() (exchange []float64, perWorker float64) {
	empty := trial{n: 64, dim: 4, epsilon: 1e-6, workers: 1, window: 1}
	for _, roundTrip := range roundTrips {
		const runFor, usualExchange = 300 * time.Millisecond, 100 * time.Microsecond
		empty.roundTrip, empty.relayed = roundTrip, roundTrip > 0
		empty.steps = int(runFor / (roundTrip + usualExchange))
		exchange = append(exchange, b.inTurns(empty)[0].micros())
		fmt.Printf("E = %.0f µs with a round trip of %s\n", exchange[len(exchange)-1], roundTrip)
	}
	// Here the workers share the coordinator's cores, so its own processor time is what carries over.
	short := trial{n: 16_384, dim: 40, epsilon: 1e-6, steps: 100, workers: 16, window: 1}
	long := short
	long.steps += 1500
	extra := b.run(long).processorTime - b.run(short).processorTime
	perWorker = float64(extra.Microseconds()) / float64((long.steps-short.steps)*long.workers)
	fmt.Printf("o = %.0f µs\n\n", perWorker)
	return exchange, perWorker
}
