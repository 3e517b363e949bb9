package main

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/internal/trained"
	"github.com/meanfield/meanfield/pkg/samples"
)

// resultFlags are shared by the commands that use a result folder.
type resultFlags struct {
	Dir   string   `arg:"" help:"A folder that run or limit has filled."`
	Time  *float64 `placeholder:"T" help:"An observed time (default: the last)."`
	Where []string `sep:"none" placeholder:"KEY=VALUE" help:"In a sweep, the value of a swept key, or run=NAME. May be repeated."`
	threadsFlag
}

func (f *resultFlags) open(only string) (*trained.Result, error) {
	threads, err := f.threads()
	if err != nil {
		return nil, err
	}
	result, err := trained.Open(f.Dir, trained.Choice{Time: f.Time, Where: f.Where, Only: only, Threads: threads})
	if err != nil {
		return nil, badInput{err}
	}
	return result, nil
}

type predictCmd struct {
	resultFlags
	File string `arg:"" help:"A table with the features of the training file, or with x1…xd."`
	Of   string `enum:"network,limit,both" default:"both" help:"What predicts: network, limit or both."`
}

func (*predictCmd) Help() string {
	return `Prints CSV, with a row for each row of the table: prediction is the network's, and
limit_prediction the limit's. Several outputs give prediction_NAME for each target or class,
and classes also give class and limit_class, the one with the largest output.

Example:

	coordinator predict results points.csv --time 0.5 > predictions.csv`
}

func (c *predictCmd) Run(ctx context.Context, out console) error {
	result, err := c.open(c.Of)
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
	var predictions [][]float64
	for _, source := range []struct {
		name    string
		prefix  string
		lacking error
		predict func(context.Context, []float64) ([]float64, error)
	}{
		{trained.Network, "", result.NoNetwork, result.Predict},
		{trained.Limit, "limit_", result.NoLimit, result.PredictLimit},
	} {
		if c.Of != "both" && c.Of != source.name {
			continue
		}
		if source.lacking != nil {
			const note = "%sprediction is left out, since %v"
			progress.NewLogger(out.stderr).Info(fmt.Sprintf(note, source.prefix, source.lacking))
			continue
		}
		values, err := source.predict(ctx, points.X)
		if err != nil {
			return err
		}
		names, predictions = append(names, predictedColumns(result, source.prefix)...), append(predictions, values)
	}
	rows, cells := table.NewWriter(out.stdout, names), []any{}
	for i := range points.Rows() {
		cells = cells[:0]
		for _, values := range predictions {
			cells = appendPredicted(cells, result, values[i*result.Outputs:][:result.Outputs])
		}
		rows.Row(cells...)
	}
	return rows.Flush()
}

// predictedColumns names the cells of appendPredicted.
func predictedColumns(result *trained.Result, prefix string) (names []string) {
	if result.Outputs == 1 {
		return []string{prefix + "prediction"}
	}
	for _, output := range result.Columns.Outputs() {
		names = append(names, prefix+"prediction_"+output)
	}
	if result.Classes {
		names = append(names, prefix+"class")
	}
	return names
}

// appendPredicted appends the outputs for one row and, if they are classes, the first class that has the largest.
func appendPredicted(cells []any, result *trained.Result, outputs []float64) []any {
	for _, output := range outputs {
		cells = append(cells, output)
	}
	switch {
	case !result.Classes:
		return cells
	case floats.HasNaN(outputs):
		return append(cells, nil)
	}
	return append(cells, table.Class(result.Columns.Classes[samples.Class(outputs)]))
}
