// Command coordinator trains wide two-layer networks by SGD and compares them with their limit.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/alecthomas/kong"

	"github.com/meanfield/meanfield/internal/crash"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/machine"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/version"
)

// cli lists the commands. Each has Run(ctx context.Context, out console) error, or fewer of
// those arguments, and Help() string with an example.
type cli struct {
	Version kong.VersionFlag `help:"Print the version."`

	Run     runCmd     `cmd:"" help:"Train one run or a sweep, solve the limit, compare them and write the report."`
	Limit   limitCmd   `cmd:"" help:"Solve the limit alone."`
	Plan    planCmd    `cmd:"" help:"Say which width and step keep a network within a tolerance of its limit."`
	Predict predictCmd `cmd:"" help:"Predict at the rows of a table, with a stored network and its limit."`
	Sample  sampleCmd  `cmd:"" help:"Draw particles from the law of a stored limit."`
	Report  reportCmd  `cmd:"" help:"Draw the report again from stored results."`
	Example exampleCmd `cmd:"" help:"List the built-in experiments, or print one."`
	Regress regressCmd `cmd:"" help:"Fit a line to a table by GD, SGD or a variant, beside the exact fit."`
	Descend descendCmd `cmd:"" help:"Run GD or SGD on test objectives against the convergence bounds."`
}

// console is where a command writes: results to stdout, progress and logs to stderr.
type console struct{ stdout, stderr io.Writer }

// badInput marks an error that was found before anything was computed.
type badInput struct{ error }

func (e badInput) Unwrap() error { return e.error }

const (
	exitFailure  = 1
	exitBadInput = 2
)

const description = `Trains a wide two-layer network by SGD, solves its mean-field limit, and compares the two.

Example:

	coordinator example isotropic > isotropic.toml
	coordinator run isotropic.toml --out results`

func main() {
	crash.BySignal()
	machine.LimitGarbage()
	ctx, stderr := watchForStop()
	if err := execute(ctx, os.Args[1:], console{os.Stdout, stderr}); err != nil {
		fmt.Fprintln(stderr, "coordinator:", err)
		os.Exit(exitStatus(err))
	}
}

func execute(ctx context.Context, args []string, out console) error {
	parser, err := kong.New(&cli{},
		kong.Name("coordinator"), kong.Description(description),
		kong.Vars{"version": "meanfield " + version.String()},
		kong.Writers(out.stdout, out.stderr),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(out), counts)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if err != nil {
		err = badInput{fmt.Errorf("%w (see --help)", err)}
		refuseCommandLine(args, err, out)
		return err
	}
	err = command.Run()
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	}
	return err
}

func exitStatus(err error) int {
	var refused *store.RefusedError
	var fault *experiment.Error
	if errors.As(err, &badInput{}) || errors.As(err, &fault) || errors.As(err, &refused) {
		return exitBadInput
	}
	return exitFailure
}
