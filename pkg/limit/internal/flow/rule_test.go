package flow

import (
	"math"
	"testing"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// chasing is one particle whose w obeys dw/du = cos u − w. As a Field, it is that equation at one time.
type chasing struct {
	field.Field
	time float64
}

func (chasing) At(u float64) *Dynamics {
	return &Dynamics{Model: &model.Model{Train: model.Groups{W: true}}, Space: field.Whole(1), Field: chasing{time: u}}
}

func (chasing) Properties() field.Properties { return field.Properties{} }

func (c chasing) Residual(_ *work.Job, law field.Nodes) field.Residual {
	return field.Residual{math.Cos(c.time) - law.Rows[2]}
}

func (chasing) Drift(_ *work.Job, r field.Residual, _, out []float64) { out[2] = r[0] / 2 }

var sharp = ode.Control{Scheme: ode.FifthOrder, Tolerance: 1e-11, Steps: 1}

func atOne() field.Nodes { return field.Equal([]float64{1, 0, 1}, 3) }

func TestAFieldMayDependOnTheTime(t *testing.T) {
	job, times := work.NewJob(t.Context(), 1), []float64{0, 0.4, 0.4, 3}
	rule := NewAdaptive(job, chasing{}, sharp, atOne(), 0, 3)
	rule.Record = NewPath(chasing{}, atOne())
	seen := 0
	check := func(i int, rows []float64) {
		u := times[i]
		if want := (math.Cos(u) + math.Sin(u) + math.Exp(-u)) / 2; !(math.Abs(rows[2]-want) < 1e-9) {
			t.Errorf("w(%g) = %v, want %v", u, rows[2], want)
		}
		seen++
	}
	if err := Integrate(job, rule, times, func(i int, law field.Nodes) { check(i, law.Rows) }); err != nil {
		t.Fatal(err)
	}
	rule.Record.Follow(job, atOne().Rows, times, check)
	if seen != 2*len(times) {
		t.Errorf("the run and its replay showed %d times", seen)
	}
}

// With the equation frozen at time 0, descent has a closed form: w − 1 shrinks by 1 − ε in each step.
func TestTheModifiedEquationFollowsDescentToSecondOrder(t *testing.T) {
	errorOf := func(steps, explicit int64) (off float64) {
		job, epsilon := work.NewJob(t.Context(), 1), 1/float64(steps)
		descent := Descent{
			Equation: chasing{}.At(0), Epsilon: epsilon, Schedule: func(float64) float64 { return 1 },
			Explicit: explicit, Control: sharp,
		}
		rule := descent.Start(job, field.Equal([]float64{1, 0, 2}, 3), 1, nil)
		err := Integrate(job, rule, []float64{1}, func(_ int, law field.Nodes) {
			off = math.Abs(law.Rows[2] - 1 - math.Pow(1-epsilon, float64(steps)))
		})
		if err != nil {
			t.Fatal(err)
		}
		return off
	}
	if off := errorOf(64, 64); !(off < 1e-14) {
		t.Errorf("explicit steps are %g off", off)
	}
	for _, explicit := range []int64{0, 1} {
		if order := math.Log2(errorOf(64, explicit) / errorOf(128, explicit)); !(math.Abs(order-2) < 0.05) {
			t.Errorf("after %d explicit steps the order is %.2f", explicit, order)
		}
	}
}
