package regress

import (
	"errors"
	"fmt"
	"slices"

	"github.com/meanfield/meanfield/pkg/sgd"
)

// Method names an iterative method.
type Method string

// The methods.
const (
	GD         Method = "gd"
	SGD        Method = "sgd"
	RandomStop Method = "random-stop"
	Momentum   Method = "momentum"
	Adagrad    Method = "adagrad"
	RMSProp    Method = "rmsprop"
	Adam       Method = "adam"
)

var methods = []Method{GD, SGD, RandomStop, Momentum, Adagrad, RMSProp, Adam}

func (m Method) adaptive() bool { return m == Adagrad || m == RMSProp || m == Adam }

func (m Method) start(dim int) sgd.Method {
	// An exact fit drives gradients to rounding level, where the usual ε = 1e-8 would halt progress.
	const tiny = 1e-30
	switch m {
	case Momentum:
		return sgd.NewMomentum(dim)
	case Adagrad:
		method := sgd.NewAdagrad(dim)
		method.Epsilon = tiny
		return method
	case RMSProp:
		method := sgd.NewRMSProp(dim)
		method.Epsilon = tiny
		return method
	case Adam:
		method := sgd.NewAdam(dim)
		method.Epsilon = tiny
		return method
	default:
		return sgd.Plain{}
	}
}

// Schedule names a rule for the step sizes.
type Schedule string

// The schedules: α, α/t, α/√t and α/(√t·ln(t+1)).
const (
	Constant Schedule = "constant"
	Inverse  Schedule = "inverse"
	Root     Schedule = "root"
	RootLog  Schedule = "root-log"
)

var schedules = []Schedule{Constant, Inverse, Root, RootLog}

func (s Schedule) sizes(alpha float64) sgd.ClosedForm {
	switch s {
	case Inverse:
		return sgd.Power{Alpha: alpha, Exponent: 1}
	case Root:
		return sgd.Power{Alpha: alpha, Exponent: 0.5}
	case RootLog:
		return sgd.RootLog{Alpha: alpha, LogExponent: 1}
	default:
		return sgd.Constant(alpha)
	}
}

// maxSteps keeps a count of steps exact in a float64.
const maxSteps = 1e15

// Options are the flags of the regress command. Batch, Steps and Step are chosen from the data when 0.
type Options struct {
	Method         Method   `default:"sgd" help:"gd, sgd, random-stop, momentum, adagrad, rmsprop or adam."`
	NoIntercept    bool     `help:"Fit a line through the origin."`
	Tolerance      float64  `default:"1e-4" help:"Converged means a mean squared error within this fraction of the least."`
	Batch          int      `placeholder:"ROWS" help:"Rows a step (default: 32, more with many features, fewer with few rows)."`
	Steps          int64    `placeholder:"COUNT" help:"Stop after so many steps at most."`
	Step           float64  `placeholder:"α" help:"Use this step size with --schedule, in place of the automatic ones."`
	Schedule       Schedule `default:"constant" help:"With --step or --no-precondition: constant, inverse (α/t), root (α/√t) or root-log (α/(√t·ln(t+1)))."`
	NoPrecondition bool     `help:"Only standardise the columns, to see how correlation slows descent."`
	Seed           uint64   `default:"1" help:"Seed of the row order."`
}

// Validate names the first flag that is out of range.
func (o Options) Validate() error {
	switch {
	case !slices.Contains(methods, o.Method):
		return fmt.Errorf("--method must be one of %v, not %q", methods, o.Method)
	case !slices.Contains(schedules, o.Schedule):
		return fmt.Errorf("--schedule must be one of %v, not %q", schedules, o.Schedule)
	case o.Schedule != Constant && o.Step == 0 && !o.NoPrecondition:
		return errors.New("--schedule needs --step, its first step size")
	case !(o.Tolerance > 0 && o.Tolerance <= 1):
		return errors.New("--tolerance must be above 0 and at most 1")
	case o.Batch < 0 || o.Steps < 0 || o.Steps > maxSteps:
		return errors.New("--batch and --steps must be positive, and --steps at most 1e15")
	case o.Batch > 0 && o.Method == GD:
		return errors.New("--batch does not apply to gd, which uses every row in every step")
	case o.Step < 0 || !sgd.IsFinite(o.Step):
		return errors.New("--step must be a positive number")
	}
	return nil
}
