package main

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/meanfield/meanfield/internal/cluster/worker"
	"github.com/meanfield/meanfield/internal/live"
	"github.com/meanfield/meanfield/internal/machine"
	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/study"
)

const (
	usualCheckpointEvery = time.Minute
	usualCheckpointShare = 0.1
	maxCheckpointEvery   = 1e9 // seconds; more would overflow a time.Duration
)

type runCmd struct {
	experimentFlags
	worker.DeviceFlags
	clusterFlags
	DryRun          bool     `help:"Check the experiment and list its runs, with time and memory estimated from their sizes. Writes nothing."`
	Window          int      `placeholder:"S" help:"Steps settled for each exchange; 1 is lock-step. By default it is chosen from the experiment."`
	Block           int64    `placeholder:"S" help:"Steps applied to w together, up to 48 samples. By default it is chosen too."`
	CheckpointEvery *float64 `placeholder:"SECONDS" help:"Time between checkpoints; 0 is never. By default 60, or more if they would take over a tenth of the time."`
	HTTP            string   `name:"http" placeholder:"ADDR" help:"Serve the live report, and /metrics. A port alone binds loopback."`
}

func (*runCmd) Help() string {
	return `The same command resumes an unfinished folder. A later sgd.time continues a finished one, and more
swept values extend it.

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
	case c.Window < 0 || c.Block < 0:
		return errors.New("--window and --block cannot be negative")
	case c.CheckpointEvery != nil && !(*c.CheckpointEvery >= 0 && *c.CheckpointEvery <= maxCheckpointEvery):
		return errors.New("--checkpoint-every must be from 0 to 1e9 seconds")
	case c.OnGPU() && c.Listen != "":
		return errors.New("--device is for the embedded worker; with --listen, give it to each worker")
	}
	return errors.Join(c.checkCluster(), c.Check())
}

func (c *runCmd) Run(ctx context.Context, out console) (err error) {
	meter := progress.NewMeter(out.stderr)
	// The port opens first, so that workers hear of a fault in the experiment too.
	remote, err := c.listen(progress.NewLogger(meter))
	if err != nil {
		return err
	}
	var s *study.Study
	defer func() { hangUp(remote, s, err) }()
	began := time.Now()
	e, options, err := c.load(meter)
	if err != nil {
		return err
	}
	if err := e.CheckSweptSeed(c.Out); err != nil {
		return badInput{err}
	}
	options.Window, options.Block, options.Backend = c.Window, c.Block, remote
	options.CheckpointEvery, options.CheckpointShare = usualCheckpointEvery, usualCheckpointShare
	if c.CheckpointEvery != nil {
		options.CheckpointEvery, options.CheckpointShare = time.Duration(*c.CheckpointEvery*float64(time.Second)), 0
	}
	if c.Listen == "" {
		device, err := c.Open(options.Threads)
		if err != nil {
			return badInput{err}
		}
		options.Backend = study.Embedded{Device: device}
	}
	err = study.CheckCost(e, options, machine.Memory())
	if c.DryRun {
		return cmp.Or(study.WritePlan(out.stdout, e, options, c.Workers, time.Since(began)), err)
	}
	if err != nil {
		return err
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
	s, err = study.Open(e, c.Out, options)
	if err != nil {
		return err
	}
	defer s.Close()
	opened.Store(s)
	return c.carryOut(ctx, s, meter, out)
}

func snapshot(s *study.Study) live.Snapshot {
	if s == nil {
		return live.Snapshot{}
	}
	status := s.Status()
	now := live.Snapshot{
		Results: s.Results(), Phase: status.Phase,
		Steps: status.Step, PlannedSteps: status.Steps, StepsPerSecond: status.StepsPerSecond,
	}
	for _, w := range s.Backend.Workers() {
		now.Workers = append(now.Workers, live.Worker(w))
	}
	return now
}
