package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/meanfield/meanfield/internal/cluster"
	"github.com/meanfield/meanfield/internal/cluster/worker"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/live"
	"github.com/meanfield/meanfield/internal/machine"
	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/study"
)

type runCmd struct {
	experimentFlags
	worker.DeviceFlags
	DryRun          bool    `help:"Check the experiment and list its runs, with estimated time and memory. Computes nothing."`
	Listen          string  `placeholder:"HOST:PORT" help:"Compute on workers that join here. Off loopback, both ends need MEANFIELD_TOKEN."`
	Workers         int     `placeholder:"K" help:"With --listen, wait for K workers before starting (default 1)."`
	Window          int     `placeholder:"S" help:"Steps settled for each exchange; 1 is lock-step. By default it is chosen from the experiment."`
	CheckpointEvery float64 `default:"60" placeholder:"SECONDS" help:"Time between checkpoints (default ${default}); 0 is never."`
	HTTP            string  `name:"http" placeholder:"ADDR" help:"Serve the live report, and /metrics. A port alone binds loopback."`
}

func (*runCmd) Help() string {
	return `The same command resumes an unfinished folder, and extends a sweep that was given more values.

Examples:

	coordinator example quadratic > quadratic.toml
	coordinator run quadratic.toml --out results
	coordinator run quadratic.toml --out wide --set network.particles=1e5 --set sgd.epsilon=1e-5
	coordinator run quadratic.toml --dry-run --set 'sweep.seed=[1, 2, 3]'`
}

func (c *runCmd) Validate() error {
	switch {
	case c.Out == "" && !c.DryRun:
		return errors.New("missing flags: --out=DIR")
	case c.Window < 0 || c.Workers < 0:
		return errors.New("--window and --workers cannot be negative")
	case !(c.CheckpointEvery >= 0 && c.CheckpointEvery <= 1e9):
		return errors.New("--checkpoint-every must be from 0 to 1e9 seconds")
	case c.Workers > 0 && c.Listen == "":
		return errors.New("--workers needs --listen")
	case c.OnCard() && c.Listen != "":
		return errors.New("--device is for the embedded worker; with --listen, give it to each worker")
	}
	return c.Check()
}

func (c *runCmd) Run(ctx context.Context, out console) (err error) {
	meter := progress.NewMeter(out.stderr)
	e, options, err := c.load(meter)
	if err != nil {
		return err
	}
	options.Window, options.CheckpointEvery = c.Window, time.Duration(c.CheckpointEvery*float64(time.Second))
	remote := &study.Cluster{Quorum: max(c.Workers, 1)}
	if options.Backend = remote; c.Listen == "" {
		device, err := c.Open(options.Threads)
		if err != nil {
			return badInput{err}
		}
		options.Backend = study.Embedded{Device: device}
	}
	if c.DryRun {
		if err := study.WritePlan(out.stdout, e, options); err != nil {
			return err
		}
	}
	if err := fitMemory(e, options); err != nil || c.DryRun {
		return err
	}
	if c.Listen != "" {
		config := cluster.Config{Address: c.Listen, Token: os.Getenv(cluster.TokenVariable), Scratch: c.Out, Log: options.Log}
		if remote.Pool, err = cluster.Listen(config); err != nil {
			return badInput{err}
		}
		defer remote.Close()
	}
	// The address is taken before the folder, so that a bad one leaves nothing behind.
	var opened atomic.Pointer[study.Study]
	if c.HTTP != "" {
		server, err := live.Serve(c.HTTP, func() live.Snapshot { return snapshot(opened.Load()) })
		if err != nil {
			return badInput{err}
		}
		defer server.Close()
		options.Log.Info("the live report is at " + server.URL())
	}
	s, err := study.Open(e, c.Out, options)
	if err != nil {
		return err
	}
	defer s.Close()
	opened.Store(s)
	err = c.carryOut(ctx, s, meter, out)
	// After an interruption or a full disk, the workers wait for the next coordinator.
	if disk := (*fs.PathError)(nil); remote.Pool != nil && ctx.Err() == nil && !errors.As(err, &disk) {
		remote.Finish()
	}
	return err
}

// fitMemory refuses what cannot fit, and holds garbage to about 128 MiB. Left alone, the collector
// would let it grow as large as the particles.
func fitMemory(e *experiment.Experiment, options study.Options) error {
	peak, err := study.CheckCost(e, options, machine.Memory())
	if err != nil {
		return badInput{err}
	}
	debug.SetGCPercent(int(max(100*(128<<20)/peak, 2)))
	return nil
}

func snapshot(s *study.Study) live.Snapshot {
	if s == nil {
		return live.Snapshot{}
	}
	status := s.Status()
	now := live.Snapshot{Results: s.Results(), Phase: status.Phase, Steps: status.Step, PlannedSteps: status.Steps, StepsPerSecond: status.StepsPerSecond}
	for _, w := range s.Backend.Workers() {
		now.Workers = append(now.Workers, live.Worker(w))
	}
	return now
}
