package descend

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// Lines fits a line to three curves by SGD, and compares each fit with the best line in closed form.
type Lines struct {
	Points   int64   `json:"points" default:"10000" help:"n, the points of each curve."`
	Steps    int64   `json:"steps" default:"10000" help:"Steps of one point each."`
	Noise    float64 `json:"noise" default:"0.25" help:"Deviation of the noise on the line and on the exponential."`
	Alpha    float64 `json:"alpha" default:"1" help:"α in the step size α/t^p."`
	Exponent float64 `json:"exponent" default:"1" help:"p in the step size α/t^p."`
	Seed     uint64  `json:"seed" default:"1" help:"Seed of all random numbers."`
}

// Help implements Study.
func (*Lines) Help() string { return example("lines --noise 1") }

// Validate implements Study.
func (s *Lines) Validate() error {
	return errors.Join(within("points", s.Points, 2, 1e8), within("steps", s.Steps, 1, 1e9),
		within("noise", s.Noise, 0, 1e6),
		within("alpha", s.Alpha, 1e-9, 1e6), within("exponent", s.Exponent, 0, 10))
}

// curve is a relation y(x) and, for x ~ N(0, 1), its best line a = E[xy], b = E[y].
type curve struct {
	name, formula, best string
	y                   func(float64) float64
	noise               float64
	line                [2]float64
	variance            [2]float64 // of a term's gradient at the best line, without the noise
}

func (s *Lines) curves() []curve {
	const e = math.E
	return []curve{
		{"line", "y = 2x + 1 + noise", "2x + 1", straight, s.Noise, [2]float64{2, 1}, [2]float64{0, 0}},
		{"exponential", "y = exp(x) + noise", "√e·(1 + x)", math.Exp, s.Noise,
			[2]float64{math.SqrtE, math.SqrtE}, [2]float64{5*e*e - 8*e, e*e - 2*e}},
		{"square", "y = x²", "the constant 1", func(x float64) float64 { return x * x }, 0, [2]float64{0, 1},
			[2]float64{10, 2}},
	}
}

// Measure implements Study.
func (s *Lines) Measure(ctx context.Context) (*Outcome, error) {
	o := newOutcome("lines", "Lines fitted by SGD", s, "curve", "step", "slope", "intercept", "best_slope",
		"best_intercept")
	o.setting = []string{fmt.Sprintf(
		"Each curve has %d points with x ~ N(0, 1). From (a, b) = (0, 0), each of %d steps draws one point "+
			"and subtracts γ(ax + b − y)(x, 1), with γ = %g/t%s. The parabola depends wholly on x, yet its best "+
			"line is flat: a line cannot see it.",
		s.Points, s.Steps, s.Alpha, raisedTo(s.Exponent))}
	schedule := sgd.Power{Alpha: s.Alpha, Exponent: s.Exponent}
	o.assume(schedule.RobbinsMonro(), "the step sizes do not meet the Robbins–Monro conditions")
	approach := figure.Figure{
		Name: "approach", Title: "The distance to the best line", X: logAxis("step t"),
		Y: logAxis("distance in (a, b)"),
	}
	times := logSpaced(s.Steps, 20)
	for i, c := range s.curves() {
		r := stream(s.Seed, i)
		data := newPoints(s.Points, c.y, c.noise, r)
		oracle, err := sgd.NewBatch(data, 1, sgd.Replacement, r)
		if err != nil {
			return nil, err
		}
		run := sgd.New([]float64{0, 0}, oracle, schedule)
		var distances []float64
		for _, t := range times {
			run.Run(ctx, t-run.Steps, nil)
			distances = append(distances, math.Sqrt(squaredDistance(run.X, c.line[:])))
			o.record(c.name, t, run.X[0], run.X[1], c.line[0], c.line[1])
		}
		s.check(o, c, run.X)
		o.figures = append(o.figures, c.draw(data, run.X))
		approach.Add(figure.Line{Legend: c.name, X: reals(times), Y: distances, Color: figure.Nth(i)})
	}
	o.figures = append(o.figures, approach)
	return o, ctx.Err()
}

// check compares a fit with the best line. It allows six standard errors, which come from drawing the points and from
// the noise of the last steps, and a little more for what remains of the start. The allowance is capped, since a very
// short run would otherwise pass only because its errors are large.
func (s *Lines) check(o *Outcome, c curve, fit []float64) {
	claim := fmt.Sprintf("%s gives %s", c.formula, c.best)
	if !sgd.IsFinite(fit[0] + fit[1]) {
		o.claim(claim, false, "the run diverged")
		return
	}
	steps, lastStep := float64(s.Steps), s.Alpha/math.Pow(float64(s.Steps), s.Exponent)
	share := 1/float64(s.Points) + max(1/steps, lastStep)
	var allowed [2]float64
	held := true
	for j := range allowed {
		allowed[j] = min(0.4, 6*math.Sqrt((c.variance[j]+c.noise*c.noise)*share)+100/steps)
		held = held && math.Abs(fit[j]-c.line[j]) <= allowed[j]
	}
	o.claim(claim, held, "slope %s for %s ± %.2g, intercept %s for %s ± %.2g",
		figure.Digits(fit[0], 4), figure.Digits(c.line[0], 4), allowed[0], figure.Digits(fit[1], 4),
		figure.Digits(c.line[1], 4), allowed[1])
}

func (c curve) draw(data *points, fit []float64) figure.Figure {
	shown := min(len(data.x), 2000)
	ends := []float64{slices.Min(data.x[:shown]), slices.Max(data.x[:shown])}
	at := func(line []float64) []float64 { return []float64{line[0]*ends[0] + line[1], line[0]*ends[1] + line[1]} }
	return figure.Figure{
		Name: c.name, Title: c.formula, X: figure.Axis{Title: "x"}, Y: figure.Axis{Title: "y"},
		Layers: []figure.Layer{
			figure.Points{Legend: "data", X: data.x[:shown], Y: data.y[:shown], Color: figure.Sky, Faint: true},
			figure.Line{Legend: "SGD", X: ends, Y: at(fit), Color: figure.Orange}, bound(c.best, ends, at(c.line[:])),
		},
	}
}
