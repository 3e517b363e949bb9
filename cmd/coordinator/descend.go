package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/meanfield/meanfield/internal/descend"
	"github.com/meanfield/meanfield/internal/store"
)

type descendCmd struct {
	Out  string `required:"" placeholder:"DIR" help:"Folder for the CSV file, the figures and the report."`
	JSON bool   `help:"Print the verdict as JSON."`

	GD         descend.GD         `cmd:"" name:"gd" help:"Gradient descent: the decrease in each step, and the 1/t rate."`
	Average    descend.Average    `cmd:"" help:"SGD with the tuned step: the mean squared gradient over many seeds."`
	AlmostSure descend.AlmostSure `cmd:"" help:"SGD with Robbins–Monro steps: single paths, beside a constant step."`
	Batch      descend.Batch      `cmd:"" help:"The variance of a mini-batch."`
	Lines      descend.Lines      `cmd:"" help:"Lines fitted by SGD to a line, an exponential and a parabola."`
	Cost       descend.Cost       `cmd:"" help:"The time of GD and SGD as the data grow."`
	Optimisers descend.Optimisers `cmd:"" help:"GD, SGD, momentum, Adagrad, RMSProp and Adam side by side."`
}

func (*descendCmd) Help() string {
	return `Example:

	coordinator descend gd --out gd
	coordinator descend gd --step 2.1 --out gd-too-long`
}

func (c *descendCmd) Run(ctx context.Context, command *kong.Context, out console) error {
	chosen := command.Selected()
	study := chosen.Target.Addr().Interface().(descend.Study)
	folder, err := claimFor(c.Out, "descend", chosen.Name, study)
	if err != nil {
		return err
	}
	defer folder.Close()
	outcome, err := descend.RunInto(ctx, study, folder)
	if err != nil {
		return err
	}
	if c.JSON {
		return store.AsJSON(outcome)(out.stdout)
	}
	_, err = fmt.Fprintln(out.stdout, strings.Join(outcome.Answer(), "\n"))
	return err
}
