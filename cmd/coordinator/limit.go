package main

import (
	"context"
	"errors"

	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/study"
)

type limitCmd struct{ experimentFlags }

func (*limitCmd) Help() string {
	return `Example:

	coordinator example isotropic > isotropic.toml
	coordinator limit isotropic.toml --out limit --set data.delta=0.5`
}

func (c *limitCmd) Validate() error {
	if c.Out == "" {
		return errors.New("missing flags: --out=DIR")
	}
	return nil
}

func (c *limitCmd) Run(ctx context.Context, out console) error {
	meter := progress.NewMeter(out.stderr)
	// Here [limit] has an effect, even in a file that trains without one.
	c.Set = append([]string{"observe.limit=true"}, c.Set...)
	e, options, err := c.load(meter)
	if err != nil {
		return err
	}
	s, err := study.OpenLimit(e, c.Out, options)
	if err != nil {
		return err
	}
	defer s.Close()
	return c.carryOut(ctx, s, meter, out)
}
