package main

import (
	"context"

	"github.com/meanfield/meanfield/internal/regress"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/table"
)

type regressCmd struct {
	File     string   `arg:"" help:"A table: CSV or the like, also as .gz, or a .npy array."`
	Target   string   `placeholder:"COLUMN" help:"The column to predict (default: y, or else the last)."`
	Features []string `placeholder:"COLUMN" help:"The columns to predict it from (default: all the others)."`
	Header   *bool    `negatable:"" help:"Whether the first row names the columns, where that cannot be seen."`
	JSON     bool     `help:"Print the result as JSON."`
	Out      string   `placeholder:"DIR" help:"Also write figures and a report to this folder."`

	regress.Options
}

func (*regressCmd) Help() string {
	return `Example:

	coordinator regress houses.csv --target price --features area,age --out fit`
}

func (c *regressCmd) Run(ctx context.Context, out console) error {
	want := table.Columns{Features: c.Features, Header: c.Header}
	if c.Target != "" {
		want.Targets = []string{c.Target}
	}
	data, err := table.Read(c.File, want)
	if err != nil {
		return badInput{err}
	}
	problem, err := regress.NewProblem(data, c.Options)
	if err != nil {
		return badInput{err}
	}
	result, err := problem.Solve(ctx)
	if err != nil {
		return err
	}
	if c.Out != "" {
		if err := c.save(result); err != nil {
			return err
		}
	}
	if c.JSON {
		return store.AsJSON(result)(out.stdout)
	}
	return result.WriteText(out.stdout)
}

// save claims the folder only after the fit, so that one that diverged leaves it free for the next try.
func (c *regressCmd) save(result *regress.Result) error {
	folder, err := claimFor(c.Out, "regress", c.Options, result)
	if err != nil {
		return err
	}
	defer folder.Close()
	if folder.Complete() {
		return nil
	}
	return result.Write(folder)
}
