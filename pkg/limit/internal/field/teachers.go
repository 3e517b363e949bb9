package field

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Teacher is the function f(⟨W,x⟩) of a Ridge f. A nil W is 0.
type Teacher struct {
	Ridge
	W []float64
}

func (f Ridge) value(z float64) float64 {
	return f.Constant + f.Linear*z + f.Abs*math.Abs(z) + f.Erf*math.Erf(f.Rate*z)
}

const (
	// mostCandidates keeps the fit, whose time is cubic in them, to a few milliseconds.
	mostCandidates = 160
	// exactFit is the relative error that rounding leaves in a fit which is right.
	exactFit = 1e-11
)

// findTeachers writes the target as a sum of teachers, and returns nil if it is none.
//
// The candidates are a constant, the coordinates, and what each kink and each erf of the formula would be if its
// argument were linear. The target is their sum if least squares fits it exactly, at many more points than candidates.
func (t *Target) findTeachers() []Teacher {
	uses, kinks, erfs := t.formula.Uses(), t.formula.Kinks(), t.formula.Arguments("erf")
	// Any other function could make a bump that all the points of the fit miss.
	if len(uses)+len(kinks)+len(erfs) > mostCandidates || len(t.formula.Inner()) > len(kinks)+len(erfs) {
		return nil
	}
	dim := len(t.x)
	candidates := []Teacher{{Ridge{Constant: 1}, make([]float64, dim)}}
	for _, c := range uses {
		candidates = append(candidates, Teacher{Ridge{Linear: 1}, unitVector(dim, c)})
	}
	for i, argument := range slices.Concat(kinks, erfs) {
		candidate := Teacher{Ridge{Abs: 1}, make([]float64, dim)}
		if i >= len(kinks) {
			candidate.Ridge = Ridge{Erf: 1, Rate: 1}
		}
		if argument(candidate.W) != 0 {
			return nil
		}
		for _, c := range uses {
			candidate.W[c] = argument(unitVector(dim, c))
		}
		candidates = append(candidates, candidate)
	}
	// So could two kinks of a curved argument.
	if len(erfs) == 0 && len(t.narrow().parts) > 0 {
		return nil
	}
	gains := fitExactly(t.formula, candidates)
	if gains == nil {
		return nil
	}
	teachers := []Teacher{{Ridge{Constant: gains[0], Linear: 1}, make([]float64, dim)}}
	for i, c := range uses {
		teachers[0].W[c] = gains[1+i]
	}
	for i := 1 + len(uses); i < len(candidates); i++ {
		teacher := candidates[i]
		teacher.Abs *= gains[i]
		teacher.Erf *= gains[i]
		teachers = append(teachers, teacher)
	}
	return teachers
}

// expandTeachers returns the Class of a target that is a sum of teachers. Each is a network of one particle.
func (t *Target) expandTeachers(job *work.Job, order int) (Class, error) {
	class, signed := Class{Teachers: t.Teachers(), Noise: t.noise, Order: order}, Whole(t.Space.Signed())
	class.Square = (&closed{dim: t.Space.Dim, classes: []Class{class}}).Risk(job, Nodes{})
	basis, direction := newBasis(signed, order, 0), make([]float64, t.Space.Dim)
	class.Labels = make([]float64, len(basis.weights))
	for _, teacher := range class.Teachers {
		row := make([]float64, t.Space.Width())
		a, _, w := t.Space.Layout().Split(row)
		a[0] = 1
		t.Space.reduce(w, direction, teacher.W)
		series := newHermite(signed, teacher.unit(), []Class{{}}, basis, order)
		floats.Sub(class.Labels, series.Residual(job, Equal(row[:signed.Width()], signed.Width())))
	}
	return class, job.Err()
}

// unit undoes Unit.Ridge, as far as an expansion needs.
func (f Ridge) unit() *Unit {
	u := &Unit{polynomial: []float64{f.Constant - f.Erf, f.Linear - f.Abs}, ramps: []term{{0, 2 * f.Abs}}}
	if f.Erf != 0 {
		u.steps = []term{{1 / (math.Sqrt2 * f.Rate), 2 * f.Erf}}
	}
	return u
}

func unitVector(dim, coordinate int) []float64 {
	v := make([]float64, dim)
	v[coordinate] = 1
	return v
}

// fitExactly returns the gains with which the candidates add up to the target, or nil.
func fitExactly(target *formula.Formula, candidates []Teacher) []float64 {
	const pointsEach, sparePoints = 3, 120
	n := pointsEach*len(candidates) + sparePoints
	design, labels := mat.NewDense(n, len(candidates), nil), mat.NewVecDense(n, nil)
	random, x := rand.New(rand.NewPCG(1, 2)), make([]float64, len(candidates[0].W))
	for i := range n {
		for _, c := range target.Uses() {
			x[c] = trialScales[i%len(trialScales)] * random.NormFloat64()
		}
		labels.SetVec(i, target.At(x))
		for j, candidate := range candidates {
			design.Set(i, j, candidate.value(floats.Dot(candidate.W, x)))
		}
	}
	var svd mat.SVD
	if !(labels.Norm(2)+design.Norm(2) < math.Inf(1)) || !svd.Factorize(design, mat.SVDThin) {
		return nil
	}
	var gains, missed mat.VecDense
	svd.SolveVecTo(&gains, labels, svd.Rank(exactFit))
	missed.MulVec(design, &gains)
	missed.SubVec(&missed, labels)
	if !(missed.Norm(2) <= exactFit*labels.Norm(2)) {
		return nil
	}
	return gains.RawVector().Data
}
