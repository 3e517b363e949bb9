package flow

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// The label −x1² pulls every ReLU into w = 0, so the run also settles rows on a cusp.
func TestReplayRetracesTheNodes(t *testing.T) {
	job, space := work.NewJob(t.Context(), 1), field.Around(4, []int{0}, nil)
	m := &model.Model{Activation: model.Activation{Kind: model.ReLU}, Train: model.Groups{W: true}}
	m.Init = model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 1}}
	unit, err := field.NewUnit(m.Activation)
	if err != nil {
		t.Fatal(err)
	}
	f := field.NewHermite(space, unit, []field.Class{{Labels: []float64{-1, 0, -1.4}, Square: 3}}, 8)
	run := Run{
		Dynamics: &Dynamics{Model: m, Space: space, Field: f},
		Control:  ode.Control{Scheme: ode.FifthOrder, Tolerance: 1e-5, Steps: 2}, Clock: []float64{0, 0.3, 1},
	}
	run.SetCusp(0, 0)
	law := NewStart(space, m).Tensor([]int{6, 6})
	var want [3][]float64
	path, err := run.Do(job, law, func(i int, now field.Nodes) { want[i] = now.Rows })
	if err != nil {
		t.Fatal(err)
	}
	if absorbed := want[2][space.Layout().W.From:space.Width()]; floats.Norm(absorbed, 2) != 0 {
		t.Errorf("the first node ends at %v", absorbed)
	}
	rows := slices.Clone(law.Rows)
	for _, leg := range path.Legs {
		from, to := leg.Step.From, leg.Step.To
		interpolant := path.Interpolate(job, slices.Clone(rows), from)
		for _, u := range []float64{to, (from + to) / 2, to} {
			if !slices.Equal(interpolant.At(job, u), path.Replay(job, slices.Clone(rows), from, u)) {
				t.Fatalf("the interpolant of the step from %g differs from a replay at %g", from, u)
			}
		}
		rows = interpolant.At(job, to)
	}
	for _, how := range []string{"from the record", "beside the nodes"} {
		path.Follow(job, slices.Clone(law.Rows), run.Clock, func(i int, rows []float64) {
			if !floats.EqualApprox(rows, want[i], 1e-12) {
				t.Errorf("%s: %g apart at time %d", how, floats.Distance(rows, want[i], 2), i)
			}
		})
		path.dropResiduals(0)
	}
}
