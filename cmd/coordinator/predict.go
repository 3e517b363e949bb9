package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"

	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/internal/trained"
)

// resultFlags are shared by the commands that use a result folder.
type resultFlags struct {
	Dir   string   `arg:"" help:"A folder that run or limit has filled."`
	Time  *float64 `placeholder:"T" help:"An observed time (default: the last)."`
	Where []string `sep:"none" placeholder:"KEY=VALUE" help:"In a sweep, the value of a swept key, or run=NAME. May be repeated."`
	threadsFlag
}

func (f *resultFlags) open() (*trained.Result, error) {
	threads, err := f.threads()
	if err != nil {
		return nil, err
	}
	result, err := trained.Open(f.Dir, trained.Choice{Time: f.Time, Where: f.Where, Threads: threads})
	if err != nil {
		return nil, badInput{err}
	}
	return result, nil
}

type predictCmd struct {
	resultFlags
	File string `arg:"" help:"A table with the features of the training file, or with x1…xd."`
}

func (*predictCmd) Help() string {
	return `Prints CSV, with a row for each row of the table: prediction is the network's, and
limit_prediction the limit's.

Example:

	coordinator predict results points.csv --time 0.5 > predictions.csv`
}

func (c *predictCmd) Run(ctx context.Context, out console) error {
	result, err := c.open()
	if err != nil {
		return err
	}
	x, err := result.Columns.Read(c.File, result.Dim)
	if err != nil {
		return badInput{err}
	}
	var names []string
	var columns [][]float64
	for _, column := range []struct {
		name    string
		lacking error
		predict func(context.Context, []float64) ([]float64, error)
	}{{"prediction", result.NoNetwork, result.Predict}, {"limit_prediction", result.NoLimit, result.PredictLimit}} {
		if column.lacking != nil {
			progress.NewLogger(out.stderr).Info(fmt.Sprintf("%s is left out, since %v", column.name, column.lacking))
			continue
		}
		values, err := column.predict(ctx, x)
		if err != nil {
			return err
		}
		names, columns = append(names, column.name), append(columns, values)
	}
	rows, cells := table.NewWriter(out.stdout, names), make([]any, len(columns))
	for i := range columns[0] {
		for j, values := range columns {
			cells[j] = values[i]
		}
		rows.Row(cells...)
	}
	return rows.Flush()
}

// maxDraws is as many as the particles of the largest runs that fit one machine.
const maxDraws = 1_000_000_000

type sampleCmd struct {
	resultFlags
	Count int64  `required:"" placeholder:"M" help:"How many draws."`
	Out   string `required:"" placeholder:"FILE.npy" help:"The file to write: M rows of a, b, w1…wd."`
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
	return nil
}

func (c *sampleCmd) Run(ctx context.Context, out console) error {
	result, err := c.open()
	if err != nil {
		return err
	}
	if result.NoLimit != nil {
		return badInput{result.NoLimit}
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
