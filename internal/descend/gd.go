package descend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// GD checks the descent lemma at every step of gradient descent, and the 1/t rate on convex objectives.
type GD struct {
	Landscape
	Step  float64 `json:"step" placeholder:"γ" help:"γ (default: 1/(2L))."`
	Steps int64   `json:"steps" default:"200" help:"Steps to take."`
}

// Help implements Study.
func (*GD) Help() string { return example("gd --step 2.1") }

// Validate implements Study.
func (s *GD) Validate() error {
	return errors.Join(s.validate(), within("step", s.Step, 0, 1e9), within("steps", s.Steps, 1, 1e6),
		affordable("--steps × --dim", s.Steps, s.Dim))
}

// Measure implements Study.
func (s *GD) Measure(ctx context.Context) (*Outcome, error) {
	o := newOutcome("gd", "Gradient descent", s,
		"objective", "step", "decrease", "decrease_bound", "gap", "gap_bound")
	step := cmp.Or(s.Step, 0.5/s.Smoothness)
	o.setting = append(s.describe(), fmt.Sprintf("The step size is γ = %g.", step))
	o.assume(step*s.Smoothness < 2, "γ ≥ 2/L, so a step need not lower f")
	convex := false
	for _, f := range s.objectives() {
		path := s.descend(ctx, f, step)
		path.check(o, f)
		path.draw(o, f)
		convex = convex || f.convex
	}
	o.assume(!convex || step <= 1/s.Smoothness, "γ > 1/L, so the 1/t rate is not promised")
	return o, ctx.Err()
}

// gdPath has an entry for each step. It ends early once f overflows.
type gdPath struct {
	t, decrease, least, gap, most []float64
	start                         float64 // f(x₀)
}

func (s *GD) descend(ctx context.Context, f objective, step float64) gdPath {
	oracle := &exactOracle{objective: f}
	run := sgd.New(f.start(), oracle, sgd.Constant(step))
	p, distance := gdPath{start: f.value(run.X)}, floats.Norm(run.X, 2)
	before := p.start
	run.Run(ctx, s.Steps, func(x []float64) bool {
		after := f.value(x)
		p.t, p.gap, p.decrease = append(p.t, float64(run.Steps)), append(p.gap, after), append(p.decrease, before-after)
		p.least = append(p.least, sgd.DescentBound(s.Smoothness, step, math.Sqrt(oracle.squared)))
		p.most = append(p.most, sgd.ConvexBound(distance, step, run.Steps))
		before = after
		return after > 1e100
	})
	return p
}

func (p gdPath) check(o *Outcome, f objective) {
	short, above, worst := 0, 0, 0.0
	for i, gap := range p.gap {
		// Past γ = 2/L the bound turns negative and allows a rise, which is not the descent that is claimed.
		if rounding := 1e-12*(gap+p.decrease[i]) + 1e-290; !(p.decrease[i]+rounding >= max(0, p.least[i])) {
			short++
		}
		var most any
		if f.convex {
			most, worst = p.most[i], max(worst, gap/p.most[i])
			if gap > p.most[i] {
				above++
			}
		}
		o.record(f.name, int64(p.t[i]), p.decrease[i], p.least[i], gap, most)
	}
	o.claim(fmt.Sprintf("on %s, each step lowers f by at least γ(1 − γL/2)‖∇f‖²", f.name), short == 0,
		"%d of %d steps fell short or raised f", short, len(p.t))
	if f.convex {
		o.claim(fmt.Sprintf("on %s, f(xₜ) − f* ≤ ‖x₀−x*‖²/(2γt)", f.name), above == 0,
			"the gap reached %s times the bound", figure.Number(worst))
	}
}

func (p gdPath) draw(o *Outcome, f objective) {
	// Twelve decades show the rate; below them lies rounding.
	shown, gaps := len(p.t), len(p.t)
	for shown > 1 && math.Abs(p.decrease[shown-1]) < 1e-12*p.start {
		shown--
	}
	for gaps > 1 && p.gap[gaps-1] < 1e-6*p.start {
		gaps--
	}
	rise := make([]float64, shown)
	floats.ScaleTo(rise, -1, p.decrease[:shown])
	descent := figure.Figure{
		Name: "decrease-" + f.name, Title: "The decrease in each step on " + f.name,
		Caption: "The decrease must lie on or above the bound.",
		X:       figure.Axis{Title: "step t"}, Y: logAxis("change in f"),
		Layers: []figure.Layer{figure.Line{Legend: "decrease", X: p.t[:shown], Y: p.decrease[:shown], Marks: true}},
	}
	if shown > 0 && p.least[0] > 0 {
		descent.Add(bound("γ(1 − γL/2)‖∇f‖²", p.t[:shown], p.least[:shown]))
	}
	if shown > 0 && floats.Max(rise) > 0 {
		descent.Add(figure.Points{Legend: "rise", X: p.t[:shown], Y: rise, Color: figure.Orange})
	}
	o.figures = append(o.figures, descent)
	if f.convex {
		o.figures = append(o.figures, figure.Figure{
			Name: "gap-" + f.name, Title: "The gap to the minimum on " + f.name,
			Caption: "The gap must lie below the bound.",
			X:       logAxis("step t"), Y: logAxis("f − f*"),
			Layers: []figure.Layer{figure.Line{Legend: "measured", X: p.t[:gaps], Y: p.gap[:gaps]},
				bound("‖x₀−x*‖²/(2γt)", p.t, p.most)},
		})
	}
}
