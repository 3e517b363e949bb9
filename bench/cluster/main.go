//go:build linux

// Command cluster times a coordinator and its workers as real processes on loopback. It prints
// Markdown tables, and exits 1 if a target is missed.
//
//	go run ./bench/cluster [-bin DIR] [latency loopback epsilon traffic many memory model]
package main

import (
	"cmp"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/meanfield/meanfield/internal/cluster/secure"
)

type bench struct {
	binaries string
	repeats  int
	missed   *bool
}

var (
	order = []string{"latency", "loopback", "epsilon", "traffic", "many", "memory", "model"}
	parts = []func(bench){latency, loopback, epsilon, traffic, many, memory, model}
)

func main() {
	b := bench{missed: new(bool)}
	flag.StringVar(&b.binaries, "bin", "", "a folder with coordinator and worker; by default they are built")
	flag.IntVar(&b.repeats, "repeats", 3, "runs of each timing, of which the median is shown")
	flag.Parse()
	check(os.Setenv(secure.TokenVariable, rand.Text())) // so that no token file is made
	b.runParts(flag.Args())
	if *b.missed {
		os.Exit(1)
	}
}

func (b bench) runParts(names []string) {
	if len(names) == 0 {
		names = order
	}
	if b.binaries == "" {
		b.binaries = must(os.MkdirTemp("", "meanfield-bin"))
		defer os.RemoveAll(b.binaries)
		check(exec.Command("go", "build", "-o", b.binaries, "github.com/meanfield/meanfield/cmd/...").Run())
	}
	for _, name := range names {
		i := slices.Index(order, name)
		if i < 0 {
			check(fmt.Errorf("there is no part %q, only %s", name, strings.Join(order, ", ")))
		}
		fmt.Printf("\n## %s\n\n", name)
		parts[i](b)
	}
}

// inTurns runs the trials one after another, several times over, and returns the median of each.
func (b bench) inTurns(trials ...trial) []result {
	all := make([][]result, len(trials))
	for range max(b.repeats, 1) {
		for i, t := range trials {
			all[i] = append(all[i], b.run(t))
		}
	}
	medians := make([]result, len(trials))
	for i, results := range all {
		slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.TrainSeconds, b.TrainSeconds) })
		medians[i] = results[len(results)/2]
	}
	return medians
}

func (b bench) verdict(met bool, target string) string {
	if met {
		return "met: " + target
	}
	*b.missed = true
	return "MISSED: " + target
}

func header(columns ...string) {
	fmt.Printf("| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

// What the parts must reach.
const (
	leastLatencyGain   = 30   // of windows over lock-step
	leastLoopbackShare = 0.85 // of the embedded worker's speed
	mostTimeRatio      = 1.2  // of windows to lock-step, at any ε
	mostLabelError     = 1e-5
	mostTrafficGrowth  = 1.1 // from the least N to any other
	mostPeakMemory     = 300e6
)

func latency(b bench) {
	windows := trial{
		n: 4096, dim: 40, epsilon: 1e-6, steps: 100_000, workers: 2, relayed: true, roundTrip: time.Millisecond,
	}
	lockStep := windows
	lockStep.window, lockStep.steps = 1, 1000
	r := b.inTurns(lockStep, windows)
	gain := r[0].micros() / r[1].micros()
	header("lock-step, µs", "default, µs", "exchanges a step", "gain", "target")
	fmt.Printf("| %.0f | %.1f | %.4f | %.1f× | %s |\n", r[0].micros(), r[1].micros(), r[1].roundsPerStep(), gain,
		b.verdict(gain >= leastLatencyGain, fmt.Sprint(leastLatencyGain, "×")))
}

func loopback(b bench) {
	header("network", "embedded, µs", "two workers, µs", "exchanges a step", "share", "target")
	for _, network := range []string{"ramp", "tanh"} {
		embedded := trial{network: network, n: 200_000, dim: 40, epsilon: 1e-6, steps: 8000}
		cluster := embedded
		cluster.workers = 2
		r := b.inTurns(embedded, cluster)
		share := r[0].micros() / r[1].micros()
		fmt.Printf("| %s | %.0f | %.0f | %.4f | %.0f%% | %s |\n", network, r[0].micros(), r[1].micros(),
			r[1].roundsPerStep(), 100*share,
			b.verdict(share >= leastLoopbackShare, fmt.Sprint(100*leastLoopbackShare, "%")))
	}
}

func epsilon(b bench) {
	header("N", "ε", "lock-step, µs", "default, µs", "time ratio", "label_error", "target")
	for _, size := range []struct{ n, steps int }{{4096, 4000}, {200_000, 1000}} {
		for _, epsilon := range []float64{1e-5, 1e-4, 1e-3, 3e-3} {
			windows := trial{n: size.n, dim: 40, epsilon: epsilon, steps: size.steps, workers: 2}
			lockStep := windows
			lockStep.window = 1
			r := b.inTurns(lockStep, windows)
			ratio := r[1].micros() / r[0].micros()
			met := ratio <= mostTimeRatio && r[1].LabelError < mostLabelError
			fmt.Printf("| %d | %g | %.0f | %.0f | %.2f | %.1e | %s |\n", size.n, epsilon, r[0].micros(), r[1].micros(),
				ratio, r[1].LabelError, b.verdict(met, fmt.Sprint(mostTimeRatio, ", ", mostLabelError)))
		}
	}
}

// traffic subtracts a shorter run, to leave out the handshake and the observations.
func traffic(b bench) {
	const steps = 1024
	header("N", "bytes a step and worker, lock-step", "default", "target")
	var first float64
	for i, n := range []int{10_000, 100_000, 1_000_000} {
		perStep := func(window int) float64 {
			short := trial{n: n, dim: 40, epsilon: 1e-6, steps: steps / 4, workers: 2, window: window, relayed: true}
			long := short
			long.steps += steps
			return float64(b.run(long).traffic-b.run(short).traffic) / steps / 2
		}
		lockStep, windows := perStep(1), perStep(0)
		if i == 0 {
			first = lockStep
		}
		met := max(lockStep, windows) <= mostTrafficGrowth*first
		fmt.Printf("| %d | %.0f | %.0f | %s |\n", n, lockStep, windows, b.verdict(met, "no growth"))
	}
}

func many(b bench) {
	r := b.run(trial{n: 200_000, dim: 40, epsilon: 1e-6, steps: 4000, workers: 64, output: true})
	header("workers", "µs a step", "coordinator, MB", "target")
	fmt.Printf("| 64 | %.0f | %d | %s |\n", r.micros(), r.peakMemory/1e6, b.verdict(r.Steps == 4000, "completes"))
}

func memory(b bench) {
	r := b.run(trial{n: 10_000_000, dim: 40, epsilon: 1e-6, steps: 256, workers: 2, output: true})
	header("N", "µs a step", "coordinator, MB", "target")
	fmt.Printf("| 10⁷ | %.0f | %d | %s |\n", r.micros(), r.peakMemory/1e6,
		b.verdict(r.peakMemory < mostPeakMemory, fmt.Sprint(mostPeakMemory/1e6, " MB")))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
