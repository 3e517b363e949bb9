package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/trained"
)

// maxDraws is as many as the particles of the largest runs that fit one machine.
const maxDraws = 1_000_000_000

type sampleCmd struct {
	resultFlags
	Count int64  `required:"" placeholder:"M" help:"How many draws."`
	Out   string `required:"" placeholder:"FILE.npy" help:"The file to write: M rows, laid out as particles.npy."`
	Seed  uint64 `default:"1" help:"Decides the draws."`
}

func (*sampleCmd) Help() string {
	return `Example:

	coordinator sample results --count 1e5 --out draws.npy`
}

func (c *sampleCmd) Validate() error {
	if c.Count < 1 || c.Count > maxDraws {
		return errors.New("--count must be from 1 to 1e9")
	}
	if info, err := os.Stat(c.Out); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("--out must name a file, such as draws.npy, and %s is none", c.Out)
	}
	if filepath.Ext(c.Out) != ".npy" {
		return fmt.Errorf("--out must end in .npy, and %s does not", c.Out)
	}
	if store.KeepsParticlesAt(c.Out) {
		return fmt.Errorf("--out %s is where a result folder keeps particles; choose another name", c.Out)
	}
	if slices.ContainsFunc(experiment.InputsOf(c.Dir), func(input string) bool { return sameFile(input, c.Out) }) {
		return fmt.Errorf("--out %s is a file that the experiment of %s reads; choose another name", c.Out, c.Dir)
	}
	return nil
}

func (c *sampleCmd) Run(ctx context.Context, out console) error {
	result, err := c.open(trained.Limit)
	if err != nil {
		return err
	}
	var drawn atomic.Int64
	stop := progress.NewMeter(out.stderr).Watch(func() progress.Status {
		return progress.Status{Phase: "drawing", Fraction: float64(drawn.Load()) / float64(c.Count)}
	})
	err = store.WriteFile(c.Out, result.Draws(ctx, int(c.Count), c.Seed, func(done int) { drawn.Store(int64(done)) }))
	stop()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out.stdout, "Wrote %d draws from the limit at t = %g to %s.\n", c.Count, result.T, c.Out)
	return err
}
