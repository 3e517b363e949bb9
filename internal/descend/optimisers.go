package descend

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/team"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// Optimisers sets the variants side by side, each at the best constant step of a grid.
type Optimisers struct {
	Landscape
	Noise
	Step  float64 `json:"step" placeholder:"γ" help:"One γ for every method (default: 1/(2L) for GD, and each other method's best of a grid)."`
	Steps int64   `json:"steps" default:"2000" help:"Length of each run."`
	Seeds int64   `json:"seeds" default:"20" help:"Runs averaged for each method."`
}

type variant struct {
	name  string
	exact bool // sees the gradient without noise
	start func(dim int) sgd.Method
}

var variants = []variant{
	{"GD", true, func(int) sgd.Method { return sgd.Plain{} }},
	{"SGD", false, func(int) sgd.Method { return sgd.Plain{} }},
	{"momentum", false, func(dim int) sgd.Method { return sgd.NewMomentum(dim) }},
	{"Adagrad", false, func(dim int) sgd.Method { return sgd.NewAdagrad(dim) }},
	{"RMSProp", false, func(dim int) sgd.Method { return sgd.NewRMSProp(dim) }},
	{"Adam", false, func(dim int) sgd.Method { return sgd.NewAdam(dim) }},
}

// Help implements Study.
func (*Optimisers) Help() string { return example("optimisers --objective quadratic --condition 100") }

// Validate implements Study.
func (s *Optimisers) Validate() error {
	return errors.Join(s.Landscape.validate(), s.Noise.validate(), within("step", s.Step, 0, 1e9),
		within("steps", s.Steps, 10, 1e9),
		within("seeds", s.Seeds, 1, 10_000), affordable("6 × --steps × --seeds × --dim", 6, s.Steps, s.Seeds, s.Dim))
}

// Measure implements Study.
func (s *Optimisers) Measure(ctx context.Context) (*Outcome, error) {
	o := newOutcome("optimisers", "The variants side by side", s, "objective", "method", "step_size", "step",
		"mean_squared_gradient")
	o.setting = append(s.describe(), fmt.Sprintf(
		"GD sees the exact gradient; the others have σ = %g. Each curve is the mean of %d runs. No theorem "+
			"ranks these methods, and the order changes with the objective.",
		s.Sigma, s.Seeds))
	s.assume(o)
	o.assume(s.Step*s.Smoothness < 2, "γ ≥ 2/L, so a plain step need not lower f")
	for _, f := range s.objectives() {
		if err := s.compare(ctx, o, f); err != nil {
			return nil, err
		}
	}
	return o, nil
}

func (s *Optimisers) compare(ctx context.Context, o *Outcome, f objective) error {
	times, start := logSpaced(s.Steps, 15), f.squaredGradient(f.start())
	picture := figure.Figure{Name: "optimisers-" + f.name, Title: "The variants on " + f.name, X: logAxis("step t"),
		Y: logAxis("mean ‖∇f‖²")}
	table := figure.Table{Caption: "On " + f.name, Header: []string{"method", "γ", "final ‖∇f‖² over the first"}}
	worst, slowest := 0.0, variants[0].name
	for i, v := range variants {
		step, err := s.tune(ctx, f, v, times)
		if err != nil {
			return err
		}
		curve, err := s.meanCurve(ctx, f, v, step, times, int(s.Seeds), 0)
		if err != nil {
			return err
		}
		left := curve[len(curve)-1] / start
		if left > worst {
			worst, slowest = left, v.name
		}
		for j, t := range times {
			o.record(f.name, v.name, step, t, curve[j])
			if curve[j] < 1e-5*start && v.exact && s.Sigma > 0 {
				curve[j] = math.NaN() // GD's plunge to rounding level would flatten the other curves
			}
		}
		table.Rows = append(table.Rows, []string{v.name, figure.Number(step), figure.Number(left)})
		picture.Add(figure.Line{Legend: v.name, X: reals(times), Y: curve, Color: figure.Nth(i)})
	}
	evidence := fmt.Sprintf("the slowest, %s, left %s of it", slowest, figure.Number(worst))
	if !sgd.IsFinite(worst) {
		evidence = slowest + " diverged"
	}
	o.claim(fmt.Sprintf("on %s, every method cuts ‖∇f‖² a hundredfold", f.name), worst <= 0.01, "%s", evidence)
	o.tables, o.figures = append(o.tables, table), append(o.figures, picture)
	return nil
}

// tune picks the step that ends lowest, on other seeds than those reported. Ties go to the larger step.
func (s *Optimisers) tune(ctx context.Context, f objective, v variant, times []int64) (float64, error) {
	if s.Step > 0 {
		return s.Step, nil
	}
	if v.exact {
		return 0.5 / s.Smoothness, nil
	}
	// Plain steps scale as 1/L and adaptive ones do not, so the grid spans both.
	largest, smallest := max(4, 1/s.Smoothness), min(1, 1/s.Smoothness)/float64(s.Steps)
	best, lowest := largest, math.Inf(1)
	for step := largest; step >= smallest; step /= 2 {
		curve, err := s.meanCurve(ctx, f, v, step, times, 4, 1)
		if err != nil {
			return 0, err
		}
		if last := curve[len(curve)-1]; last < lowest {
			best, lowest = step, last
		}
	}
	return best, nil
}

func (s *Optimisers) meanCurve(
	ctx context.Context, f objective, v variant, step float64, times []int64, seeds, purpose int,
) ([]float64, error) {
	curves := make([][]float64, seeds)
	err := team.Each(ctx, seeds, func(seed int) error {
		curves[seed] = s.curve(ctx, f, v, step, times, stream(s.Seed, purpose, seed))
		return nil
	})
	if err != nil {
		return nil, err
	}
	mean := make([]float64, len(times))
	for _, curve := range curves {
		floats.AddScaled(mean, 1/float64(seeds), curve)
	}
	return mean, nil
}

// curve returns the mean of ‖∇f‖² over the steps since the time before, which smooths it.
func (s *Optimisers) curve(
	ctx context.Context, f objective, v variant, step float64, times []int64, r *rand.Rand,
) []float64 {
	exact := &exactOracle{objective: f}
	run := sgd.New(f.start(), exact, sgd.Constant(step))
	run.Method = v.start(len(run.X))
	if !v.exact {
		run.Oracle = s.oracle(exact, r)
	}
	curve := make([]float64, len(times))
	for i, t := range times {
		steps := t - run.Steps
		status := run.Run(ctx, steps, func([]float64) bool {
			curve[i] += exact.squared / float64(steps)
			return false
		})
		if status == sgd.Diverged {
			curve[i] = math.Inf(1)
		}
	}
	return curve
}
