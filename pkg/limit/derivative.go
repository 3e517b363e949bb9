package limit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/limit/internal/adjoint"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file gives each quantity's derivative in the law. That is the function φ from which the pass backwards starts.

const testRiskName = "test_risk"

// quantity is a result whose variance is wanted.
type quantity struct {
	name   string
	absent Absence // if its variance cannot be had at all
	fixed  bool    // training does not change it
	jumps  bool    // φ has a step, so its gradient is smoothed over many nodes
	// overParticles says that φ is a formula in the particle, which does not depend on the law.
	overParticles bool
	// derivative returns φ at each node as U, and ∇φ as Q.
	derivative func(job *work.Job, l adjoint.Linearised, law field.Nodes) adjoint.State
}

// end returns the state from which the pass backwards starts.
func (q quantity) end(job *work.Job, l adjoint.Linearised, law field.Nodes) adjoint.State {
	state := q.derivative(job, l, law)
	l.Project(law.Rows, adjoint.TimesRates(l.Dynamics, state.Q))
	return state
}

// quantities lists those of a Spread, the most wanted first.
func (s *setting) quantities(test *samples.Table) []quantity {
	all := []quantity{{name: riskName, derivative: riskDerivative}}
	if test != nil {
		all = append(all, s.testRisk(test))
	}
	dataMeans, _ := s.model.CompileDataMeans() // the model is valid
	for j, f := range dataMeans {
		all = append(all, s.dataMean(s.model.DataMeans[j].Name, f))
	}
	particleMeans, _ := s.model.CompileMeans()
	for j, f := range particleMeans {
		all = append(all, s.particleMean(s.model.Means()[j].Name, f))
	}
	return all
}

// overData returns φ = gain·α·E[r·σ*] and its gradient, for any residual r of a field.
func overData(
	job *work.Job, l adjoint.Linearised, f field.Field, r field.Residual, gain float64, law field.Nodes,
) adjoint.State {
	gradient := make([]float64, len(law.Rows))
	f.Drift(job, r, law.Rows, gradient)
	floats.Scale(gain*l.Model.Alpha(), gradient)
	phi := field.Potentials(l.Space.Layout(), law.Rows, gradient)
	floats.Scale(-1, phi)
	return adjoint.State{Q: gradient, U: phi}
}

// lossSlope is ∂ℓ/∂ŷ over the residual.
const lossSlope = -2

func riskDerivative(job *work.Job, l adjoint.Linearised, law field.Nodes) adjoint.State {
	return overData(job, l, l.Field, l.Residual(job, law), lossSlope, law)
}

func (s *setting) testRisk(test *samples.Table) quantity {
	if s.space.Blocks != nil || s.space.Unread != nil {
		return quantity{name: testRiskName, absent: Asymmetric}
	}
	table := field.TableOf(s.model.Data, test.X, test.Y)
	spec := field.SumsSpec{Space: s.space, Table: table, Precise: s.needsFloat64()}
	var rows field.Field
	derivative := func(job *work.Job, l adjoint.Linearised, law field.Nodes) adjoint.State {
		if rows == nil {
			rows = spec.Build(job, s.unit, s.model.Loss)
		}
		return overData(job, l, rows, rows.Residual(job, law.Times(s.model.Alpha())), lossSlope, law)
	}
	return quantity{name: testRiskName, derivative: derivative}
}

// signedColumns returns the place among the signed coordinates of each variable that a formula reads from first on,
// which are those of w or of x. It fails if one of them lies in a block, or has lost its sign.
func (s *setting) signedColumns(f *formula.Formula, first int) (places map[int]int, found bool) {
	signed := slices.DeleteFunc(slices.Clone(s.space.Coordinates), func(c int) bool {
		return s.space.Frame != nil || slices.Contains(s.space.Unread, c)
	})
	places = map[int]int{}
	for _, variable := range f.Uses() {
		if variable >= first {
			places[variable] = slices.Index(signed, variable-first)
			if places[variable] < 0 {
				return nil, false
			}
		}
	}
	return places, true
}

// A central difference in a formula takes a step of smoothStep times the variable, and at least leastStep.
const smoothStep, leastStep = 1e-6, 1e-9

// partial is the slope of a formula in one variable, by a central difference over at least the given step.
func partial(f *formula.Formula, variables []float64, variable int, step float64) float64 {
	at := variables[variable]
	step = max(step, smoothStep*math.Abs(at), leastStep)
	variables[variable] = at + step
	right := f.At(variables)
	variables[variable] = at - step
	left := f.At(variables)
	variables[variable] = at
	return (right - left) / (2 * step)
}

// dataMean has φ = α·E⟨σ*,∂f/∂ŷ⟩.
func (s *setting) dataMean(name string, f *formula.Formula) quantity {
	q := quantity{name: name}
	y, prediction, x := s.model.DataVariables()
	places, symmetric := s.signedColumns(f, x.From)
	if !symmetric {
		return quantity{name: name, absent: Asymmetric}
	}
	// A step matters only if the prediction decides its side, and then a prediction that is NaN shows in its argument.
	probe := slices.Repeat([]float64{1}, x.To)
	floats.AddConst(math.NaN(), prediction.Of(probe))
	for _, argument := range f.Arguments("sign") {
		if math.IsNaN(argument(probe)) {
			return quantity{name: name, absent: Jumps}
		}
	}
	noise := quad.Rule{X: []float64{0}, W: []float64{1}}
	if s.model.Data.LabelNoise() > 0 {
		const points = 32
		normal := quad.Normal()
		noise = normal.Gauss(normal.Lo, normal.Hi, points)
	}
	read := usesAmong(f, prediction)
	q.derivative = func(job *work.Job, l adjoint.Linearised, law field.Nodes) adjoint.State {
		table, variables := l.Samples.Table, make([]float64, x.To)
		predictions, _ := l.Samples.Fitted(job, law.Times(s.model.Alpha()))
		slopes := make(field.Residual, len(predictions))
		for k := range table.Len() {
			copy(prediction.Of(variables), table.Of(predictions, k))
			copy(y.Of(variables), table.Of(table.Y, k))
			for variable, place := range places {
				variables[variable] = table.X[k*(len(table.X)/table.Len())+place]
			}
			for j, g := range noise.X {
				variables[y.From] = table.Of(table.Y, k)[0] + table.Noise*g // noisy labels have one output
				for _, variable := range read {
					slope := partial(f, variables, variable, 0)
					table.Of(slopes, k)[variable-prediction.From] += table.Weight(k) * noise.W[j] * slope
				}
			}
		}
		return overData(job, l, l.Samples, slopes, 1, law)
	}
	return q
}

// particleMean has the formula itself as φ.
func (s *setting) particleMean(name string, f *formula.Formula) quantity {
	layout := s.space.Layout()
	q := quantity{name: name, overParticles: true, jumps: len(f.Arguments("sign")) > 0}
	q.fixed = !slices.ContainsFunc(f.Uses(), func(variable int) bool { return moves(s.model, variable) })
	// The cross-entropy's residuals sum to 0 over the outputs, so its force leaves the mean of a as it is.
	if m := s.model; name == "mean_a" && m.Loss == model.CrossEntropy && m.Decay == 0 && m.Temperature == 0 {
		q.fixed = true
	}
	variableW := model.VariableRow + layout.W.From
	if _, symmetric := s.signedColumns(f, variableW); !symmetric {
		return quantity{name: name, absent: Asymmetric}
	}
	if q.jumps && !q.fixed && !s.symmetric() && !s.diffuses() {
		return quantity{name: name, absent: Jumps} // the law is a few atoms, with no density at the step
	}
	column := func(variable int) int {
		if variable < variableW {
			return variable - model.VariableRow
		}
		return layout.W.From + slices.Index(s.space.Coordinates, variable-variableW)
	}
	// A formula over all entries of a, as their mean is, has a term for each.
	outer := usesAmong(f, model.Span{From: model.VariableRow + layout.A.From, To: model.VariableRow + layout.A.To})
	cost := policy.OwnMeanCost + policy.MeanCost*float64(max(len(outer)-1, 0))
	q.derivative = func(job *work.Job, _ adjoint.Linearised, law field.Nodes) adjoint.State {
		n := len(law.Weights)
		job.Spent += cost * float64(n*(1+len(f.Uses())))
		values, steps := make([][]float64, len(f.Uses())), make([]float64, len(f.Uses()))
		for j, variable := range f.Uses() {
			for row := range slices.Chunk(law.Rows, layout.Width()) {
				switch variable {
				case model.VariableNorm:
					values[j] = append(values[j], s.space.Norm(row))
				case model.VariableNorm2:
					values[j] = append(values[j], math.Pow(s.space.Norm(row), 2))
				default:
					values[j] = append(values[j], row[column(variable)])
				}
			}
			if q.jumps { // the window narrows as the nodes grow, so their refinement shows its error too
				steps[j] = 2 * stat.PopStdDev(values[j], law.Weights) / math.Cbrt(float64(n))
			}
		}
		state := adjoint.State{Q: make([]float64, len(law.Rows)), U: make([]float64, n)}
		variables := make([]float64, variableW+s.space.Dim)
		for i := range n {
			for j, variable := range f.Uses() {
				variables[variable] = values[j][i]
			}
			state.U[i] = f.At(variables)
			w, gradient := layout.W.Of(layout.Row(law.Rows, i)), layout.Row(state.Q, i)
			for j, variable := range f.Uses() {
				slope := partial(f, variables, variable, steps[j])
				switch {
				case variable >= model.VariableRow:
					gradient[column(variable)] += slope
				case variable == model.VariableNorm2:
					floats.AddScaled(layout.W.Of(gradient), 2*slope, w)
				case values[j][i] > 0:
					floats.AddScaled(layout.W.Of(gradient), slope/values[j][i], w)
				}
			}
		}
		return state
	}
	return q
}
