// Package adjoint finds how a quantity at the end of a flow responds to the weight of each node, and to each sample on
// the way. Those two responses give the variance of a network about its limit; see docs/mathematics.md.
//
// A gradient flow's linearisation is its own adjoint. So the pass backwards needs only the drift, at nodes that are
// moved a little to either side, and it serves every [field.Field].
//
// A [Record] holds the nodes along the flow, [Linearised] gives the slopes of the adjoint equation, and a [Pass]
// integrates them.
package adjoint

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// State is the adjoint of a law. U has the quantity's derivative in each node's weight. Q has its gradient in each
// node's row, times the rates and divided by the weight.
type State struct{ Q, U []float64 }

// TimesRates turns gradients into q, in place.
func TimesRates(d *flow.Dynamics, gradients []float64) []float64 {
	width := d.Space.Width()
	for column := range width {
		rate := d.Model.Rate(column)
		for i := column; i < len(gradients); i += width {
			gradients[i] *= rate
		}
	}
	return gradients
}

// Linearised is the dynamics to first order about a law.
type Linearised struct {
	*flow.Dynamics
	// Move is the typical change of a unit's argument in the central differences.
	Move float64
	// Relative says that the Move is a share of the argument's own size, as suits a kink, which has no width.
	Relative bool
	// Discontinuous says that the field is a sum over samples, whose drift jumps when one of them crosses a kink.
	Discontinuous bool
	// Feature is the root mean square of a coordinate of x.
	Feature float64
	// Samples, if set, are those over which the noise of a step is found.
	Samples *Samples
}

// Samples is a table of the data, with the field that sums over it.
type Samples struct {
	field.Field
	Table *field.Table
}

const (
	// No node is moved by more than farthestMove times the Move. A few near a separatrix can have a very large q.
	farthestMove = 8
	// These are the work of a slope beside that of its fields: in all, for each number of the nodes, and for each
	// sample.
	slopeCost, numberCost, sampleCost = 8000 * work.Nanosecond, 25 * work.Nanosecond, 20 * work.Nanosecond
)

// Slope overwrites out with the rates at which q and u change backwards in time, without the schedule:
//
//	dq/ds = the change of the velocity when every node is moved along its q,    du/ds = 2E[δr·σ*]/α.
//
// It returns 4·Var⟨r,δŷ⟩/α⁴ over the Samples, which is the rate of B. It may change q as Project does.
func (l Linearised) Slope(job *work.Job, law field.Nodes, q []float64, out State) (noise float64) {
	job.Spent += slopeCost + numberCost*float64(len(q))
	l.Project(law.Rows, q)
	h := l.step(law, q)
	if math.IsInf(h, 0) { // q is 0
		clear(out.Q)
		clear(out.U)
		return 0
	}
	ahead, behind := l.moved(job, law, q, h), l.moved(job, law, q, -h)
	layout := l.Space.Layout()
	floats.ScaleTo(out.U, 1/(h*l.Model.Alpha()), l.potentialsFall(job, law, ahead, behind))
	l.ToVelocity(job, ahead.rows, ahead.drift)
	l.ToVelocity(job, behind.rows, behind.drift)
	floats.Scale(1/(2*h), floats.SubTo(out.Q, ahead.drift, behind.drift))
	l.Project(law.Rows, out.Q)
	for i := 0; i < len(out.U) && l.Model.Sphere > 0; i++ {
		// The tangent plane turns as the node moves, and q turns with it.
		inW := func(rows []float64) []float64 { return layout.W.Of(layout.Row(rows, i)) }
		turn := (floats.Dot(inW(ahead.drift), inW(q)) + floats.Dot(inW(behind.drift), inW(q))) / 2
		floats.AddScaled(inW(out.Q), turn/(l.Model.Sphere*l.Model.Sphere), inW(law.Rows))
	}
	job.Spent += sampleCost * float64(len(ahead.predictions))
	return l.noise(ahead.predictions, behind.predictions, h)
}

// potentialsFall is how much lower each node's potential is under the residual ahead than under that behind.
func (l Linearised) potentialsFall(job *work.Job, law field.Nodes, ahead, behind side) []float64 {
	layout := l.Space.Layout()
	if l.Discontinuous {
		// The trapezoid rule below fails for a node that moves across a jump, and on few rows many nodes stay at one.
		drift := make([]float64, len(law.Rows))
		l.Field.Drift(job, floats.SubTo(behind.residual, behind.residual, ahead.residual), law.Rows, drift)
		return field.Potentials(layout, law.Rows, drift)
	}
	fall := field.Potentials(layout, behind.rows, behind.drift)
	floats.Sub(fall, field.Potentials(layout, ahead.rows, ahead.drift))
	// That includes what the node's own move changes, which the trapezoid rule gives without a third drift.
	for i := range fall {
		for j := i * layout.Width(); j < (i+1)*layout.Width(); j++ {
			fall[i] -= (ahead.drift[j] + behind.drift[j]) / 2 * (ahead.rows[j] - behind.rows[j])
		}
	}
	return fall
}

// Project removes from q what the nodes cannot follow: its radial part on a sphere, and all of w's in a cusp.
func (l Linearised) Project(rows, q []float64) {
	if l.Model.Sphere == 0 && !l.HasCusp() {
		return
	}
	layout := l.Space.Layout()
	for i := range len(rows) / layout.Width() {
		w, along := layout.W.Of(layout.Row(rows, i)), layout.W.Of(layout.Row(q, i))
		square := floats.Dot(w, w)
		if square == 0 {
			clear(along)
		} else if l.Model.Sphere > 0 {
			floats.AddScaled(along, -floats.Dot(w, along)/square, w)
		}
	}
}

// step is the multiple of q by which the nodes are moved.
func (l Linearised) step(law field.Nodes, q []float64) float64 {
	layout := l.Space.Layout()
	squares := func(rows []float64, i int) (outer, argument float64) {
		a, b, w := layout.Split(layout.Row(rows, i))
		return floats.Dot(a, a), floats.Dot(b, b) + l.Feature*l.Feature*floats.Dot(w, w)
	}
	var outerScale, argumentScale float64
	for i, weight := range law.Weights {
		outer, argument := squares(law.Rows, i)
		outerScale, argumentScale = outerScale+weight*outer, argumentScale+weight*argument
	}
	if !l.Relative || argumentScale == 0 {
		argumentScale = 1
	}
	var mean, most float64
	for i, weight := range law.Weights {
		outer, argument := squares(q, i)
		square := outer/max(outerScale, 1) + argument/argumentScale
		mean, most = mean+math.Abs(weight)*square, max(most, square)
	}
	return l.Move * min(1/math.Sqrt(mean), farthestMove/math.Sqrt(most))
}

// side is one of the two laws of a central difference.
type side struct {
	rows, drift, predictions []float64
	residual                 field.Residual
}

func (l Linearised) moved(job *work.Job, law field.Nodes, q []float64, h float64) side {
	s := side{rows: slices.Clone(law.Rows), drift: make([]float64, len(q))}
	floats.AddScaled(s.rows, h, q)
	weighted := field.Nodes{Rows: l.Constrain(s.rows), Weights: law.Weights}.Times(l.Model.Alpha())
	if l.Samples != nil {
		s.predictions, _ = l.Samples.Fitted(job, weighted)
	}
	if l.Samples != nil && l.Samples.Field == l.Field {
		s.residual = l.Samples.Table.Residual(l.Model.Loss, slices.Clone(s.predictions))
	} else {
		s.residual = l.Field.Residual(job, weighted)
	}
	l.Field.Drift(job, s.residual, s.rows, s.drift)
	return s
}

// noise is 4·Var⟨r,δŷ⟩/α⁴, given the predictions after moves by h and −h. The variance includes that of the labels.
func (l Linearised) noise(ahead, behind []float64, h float64) float64 {
	if ahead == nil {
		return 0
	}
	table, r := l.Samples.Table, make([]float64, l.Model.Outputs())
	var mean, square float64
	for k := range table.Len() {
		right, left := table.Of(ahead, k), table.Of(behind, k)
		for c := range r {
			r[c] = (right[c] + left[c]) / 2
		}
		l.Model.Loss.Residuals(r, table.Of(table.Y, k), r)
		var push, changes float64
		for c := range r {
			change := (right[c] - left[c]) / (2 * h)
			push, changes = push+r[c]*change, changes+change*change
		}
		mean += table.Weight(k) * push
		square += table.Weight(k) * (push*push + table.Noise*table.Noise*changes)
	}
	return 4 * max(square-mean*mean, 0) / math.Pow(l.Model.Alpha(), 4)
}
