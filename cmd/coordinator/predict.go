package main

import (
	"context"
	"fmt"

	"github.com/meanfield/meanfield/internal/progress"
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
	points, err := result.Columns.Read(c.File, result.Dim)
	if err != nil {
		return badInput{err}
	}
	for _, note := range points.Notes {
		progress.NewLogger(out.stderr).Info(note)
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
		values, err := column.predict(ctx, points.X)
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
