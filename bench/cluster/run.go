//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/meanfield/meanfield/internal/cluster/relay"
	"github.com/meanfield/meanfield/internal/store"
)

// networks are that of the isotropic example, and the one that most papers train.
var networks = map[string]string{
	"ramp": `activation = "piecewise"
knots = [[0.5, -2.5], [1.5, 7.5]]
train = ["w"]`,
	"tanh": `activation = "tanh"
train = ["a", "b", "w"]`,
}

// experiment is the isotropic example, trained only.
const experiment = `
seed = 1
[data]
kind = "two-gaussians"
dim = %d
delta = 0.8
[network]
particles = %d
%s
[init]
w = { law = "normal", scale = 0.8 }
a = 1.0
b = 0.0
[sgd]
epsilon = %g
steps = %d
[observe]
times = [0]
limit = false
risk_samples = 100
particles = %t
`

// trial is one run of the real programs.
type trial struct {
	network       string // empty means the ramp
	n, dim, steps int
	epsilon       float64
	workers       int // of one thread each; 0 is the embedded worker with two
	window        int
	relayed       bool
	roundTrip     time.Duration // added by the relay
	output        bool          // write checkpoints and particles.npy
}

type result struct {
	store.Summary
	traffic int64 // bytes through the relay

	// Of the coordinator:
	peakMemory    int64
	processorTime time.Duration
}

// micros is the time of a step.
func (r result) micros() float64 { return 1e6 * r.TrainSeconds / float64(r.Steps) }

func (r result) roundsPerStep() float64 { return float64(r.Rounds) / float64(r.Steps) }

func (b bench) run(t trial) (r result) {
	folder := must(os.MkdirTemp("", "meanfield-bench"))
	defer os.RemoveAll(folder)
	file, out := filepath.Join(folder, "run.toml"), filepath.Join(folder, "out")
	network := networks[cmp.Or(t.network, "ramp")]
	check(os.WriteFile(file, fmt.Appendf(nil, experiment, t.dim, t.n, network, t.epsilon, t.steps, t.output), 0o666))
	args := []string{"run", file, "--out", out, "--threads", "2"}
	if t.window > 0 {
		args = append(args, "--window", fmt.Sprint(t.window))
	}
	if t.output {
		args = append(args, "--checkpoint-every", "2")
	}
	if t.workers > 0 {
		address := must(relay.FreeAddress())
		args = append(args, "--listen", address, "--workers", fmt.Sprint(t.workers))
		if t.relayed {
			proxy := must(relay.New(address, delay(t.roundTrip/2)))
			defer proxy.Close()
			defer func() { r.traffic = proxy.Bytes() }()
			address = proxy.Addr().String()
		}
		defer b.startWorkers(t.workers, address)()
	}
	coordinator := exec.Command(filepath.Join(b.binaries, "coordinator"), args...)
	if said, err := coordinator.CombinedOutput(); err != nil {
		check(fmt.Errorf("%+v: %w\n%s", t, err, said))
	}
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(out, "summary.json"))), &r.Summary))
	r.peakMemory = coordinator.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	r.processorTime = coordinator.ProcessState.UserTime() + coordinator.ProcessState.SystemTime()
	return r
}

func (b bench) startWorkers(count int, address string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	workers := make([]*exec.Cmd, count)
	for i := range workers {
		workers[i] = exec.CommandContext(ctx, filepath.Join(b.binaries, "worker"),
			"--coordinator", address, "--threads", "1", "--give-up", "30s")
		check(workers[i].Start())
	}
	return func() {
		cancel()
		for _, w := range workers {
			_ = w.Wait() // it has finished or been killed
		}
	}
}

// delay sleeps in the kernel, since Go's timers round a short sleep up to a millisecond.
func delay(oneWay time.Duration) func(time.Time, int) {
	return func(arrived time.Time, _ int) {
		for left := oneWay - time.Since(arrived); left > 0; left = oneWay - time.Since(arrived) {
			span := syscall.NsecToTimespec(int64(left))
			_ = syscall.Nanosleep(&span, nil) // the loop finishes an interrupted sleep
		}
	}
}
