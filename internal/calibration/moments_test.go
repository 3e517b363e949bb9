package calibration

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/observe"
)

// This file has the oracle for a linear unit, and for a quadratic one whose a is not trained. Given the residual, the
// drift is then affine in θ. So a mixture of normal laws stays one, at any temperature, and the means and covariances
// of its components solve an ODE. The prediction is a quadratic form in v = (1, x).

type mixture struct {
	*setting
	weights []float64 // of the components; a state has the mean and then the covariance of each
	terms   [][2]int  // the products of two entries of v that the prediction has
}

func (m *mixture) component(state []float64, k int) (mean []float64, covariance *mat.Dense) {
	n := m.width()
	part := state[k*n*(n+1):][:n*(n+1)]
	return part[:n], mat.NewDense(n, n, part[n:])
}

// newMixture has a component for each value of a, unless a is normal.
func newMixture(s *setting, points int) (m *mixture, state []float64) {
	m = &mixture{setting: s}
	for j := range s.dim + 1 {
		for i := 0; i <= j && (i == 0 || s.unit.coefficients[2] != 0); i++ {
			m.terms = append(m.terms, [2]int{i, j})
		}
	}
	a, spread := s.a, 0.0
	if a.kind == "normal" {
		a, spread = law{mean: a.mean}, a.scale
	}
	values := a.rule(points, nil)
	if s.mirror {
		values.x = slices.Concat(values.x, floats.ScaleTo(slices.Clone(values.x), -1, values.x))
		values.weights = slices.Repeat(values.weights, 2)
	}
	m.weights, state = values.normalised().weights, make([]float64, len(values.x)*s.width()*(s.width()+1))
	for k, value := range values.x {
		mean, covariance := m.component(state, k)
		mean[0], mean[1] = value, s.b.mean
		covariance.Set(0, 0, spread*spread)
		covariance.Set(1, 1, s.b.scale*s.b.scale)
		for j := range s.dim {
			covariance.Set(2+j, 2+j, s.w.scale*s.w.scale/float64(s.dim))
		}
	}
	return m, state
}

func (m *mixture) features(into, x []float64) []float64 {
	v := append([]float64{1}, x...)
	for _, term := range m.terms {
		into = append(into, v[term[0]]*v[term[1]])
	}
	return into
}

// form is the prediction's coefficient for each term.
func (m *mixture) form(state []float64) []float64 {
	c, form := m.unit.coefficients, make([]float64, len(m.terms))
	for k, weight := range m.weights {
		mean, covariance := m.component(state, k)
		moment := func(i, j int) float64 { return covariance.At(i, j) + mean[i]*mean[j] }
		form[0] += m.alpha * weight * c[0] * mean[0]
		for t, term := range m.terms {
			i, j := term[0], term[1]
			part := c[2] * mean[0] * moment(1+i, 1+j)
			if i != j {
				part *= 2
			}
			if i == 0 {
				part += c[1] * moment(0, 1+j)
			}
			form[t] += m.alpha * weight * part
		}
	}
	return form
}

// residualMoments returns the function from a form to the mean of the residual times each term.
func (m *mixture) residualMoments(data []sample) func(form []float64) []float64 {
	n := len(m.terms)
	features := make([]float64, 0, n*len(data))
	for _, p := range data {
		features = m.features(features, p.x)
	}
	bySum := func(form []float64) []float64 {
		moments := make([]float64, n)
		for k, p := range data {
			_, residual := m.lossAt(p.y, floats.Dot(form, features[k*n:][:n]))
			floats.AddScaled(moments, p.weight*residual, features[k*n:][:n])
		}
		return moments
	}
	if m.loss != "square" {
		return bySum
	}
	// They are then affine in the form, so that the data are summed only once.
	ofLabels, gram := bySum(make([]float64, n)), mat.NewSymDense(n, nil)
	for k, p := range data {
		gram.SymRankOne(gram, p.weight, mat.NewVecDense(n, features[k*n:][:n]))
	}
	return func(form []float64) []float64 {
		var fitted mat.VecDense
		fitted.MulVec(gram, mat.NewVecDense(n, form))
		return floats.SubTo(make([]float64, n), ofLabels, fitted.RawVector().Data)
	}
}

func (m *mixture) slope(state, moments []float64, tau float64) []float64 {
	n, c, change := m.width(), m.unit.coefficients, make([]float64, len(state))
	for k := range m.weights {
		mean, covariance := m.component(state, k)
		drift := mat.NewDense(n, n, nil) // its linear part
		for t, term := range m.terms {
			i, j := 1+term[0], 1+term[1]
			drift.Set(i, j, 2*c[2]*mean[0]*moments[t])
			drift.Set(j, i, drift.At(i, j))
			if i == 1 {
				drift.Set(0, j, c[1]*moments[t])
				drift.Set(j, 0, drift.At(0, j))
			}
		}
		ofMean, ofCovariance := m.component(change, k)
		for i := range n {
			row := drift.RawRowView(i)
			floats.Scale(2*m.rate(i)/m.alpha, row)
			row[i] -= 2 * m.rate(i) * m.decay
			ofMean[i] = floats.Dot(row, mean)
		}
		ofMean[0] += 2 * m.rate(0) / m.alpha * c[0] * moments[0]
		var half mat.Dense
		half.Mul(drift, covariance)
		ofCovariance.Add(&half, half.T())
		for i := range n {
			ofCovariance.Set(i, i, ofCovariance.At(i, i)+4*tau*m.rate(i))
		}
	}
	return change
}

func (m *mixture) means(state []float64) map[string]float64 {
	means := map[string]float64{}
	for k, weight := range m.weights {
		mean, covariance := m.component(state, k)
		ofW := mat.DenseCopyOf(covariance.Slice(2, m.width(), 2, m.width()))
		w1 := distuv.Normal{Mu: mean[2], Sigma: math.Sqrt(max(ofW.At(0, 0), 1e-300))}
		means["mean_a"] += weight * mean[0]
		means["mean_b"] += weight * mean[1]
		means["mean_w1"] += weight * w1.Mu
		means["mean_norm2"] += weight * (ofW.Trace() + floats.Dot(mean[2:], mean[2:]))
		means["mean_norm"] += weight * meanNorm(mean[2:], mat.NewSymDense(m.dim, ofW.RawMatrix().Data))
		means["kink"] += weight * (2*w1.Variance()*w1.Prob(0) + w1.Mu*(1-2*w1.CDF(0)))
		means["jump"] += weight * w1.Survival(m.threshold)
	}
	return means
}

// meanNorm is E‖w‖ for a normal w. It integrates √q = ∫(1 − e^(−sq)) s^(−3/2) ds / 2√π by the trapezoid rule in log s.
func meanNorm(mean []float64, covariance mat.Symmetric) (sum float64) {
	const step = 0.25
	variances, axes := eigen(covariance)
	var along mat.VecDense
	along.MulVec(axes.T(), mat.NewVecDense(len(mean), mean))
	for logS := -70.0; logS < 70; logS += step {
		s, exponent := math.Exp(logS), 0.0
		for j, variance := range variances {
			growth := 2 * s * max(variance, 0)
			exponent -= math.Log1p(growth)/2 + s*along.AtVec(j)*along.AtVec(j)/(1+growth)
		}
		sum -= math.Expm1(exponent) / math.Sqrt(s)
	}
	return sum * step / (2 * math.SqrtPi)
}

// byMoments is the oracle. A Gaussian target may be any function of x1, plus a quadratic in all of x.
func byMoments(s *setting, networks [][]float64, work float64, _ *rand.Rand) (all []answers) {
	points := 6 + int(math.Log2(work))
	data := s.data(func() []sample {
		normal := tensor(cubature(s.dim-1), panels(points))
		for _, p := range normal {
			slices.Reverse(p.x)
		}
		return normal
	})
	m, state := newMixture(s, 3*points)
	moments, tau := m.residualMoments(data), s.temperatureAt()
	in := integrator{tolerance: 1e-10 / (work * work), stepsLeft: 50000, step: 1e-3}
	if s.temperature != "" && s.schedule.text != steady.text {
		in.tolerance *= 100 // under a fast schedule, τ is a rough function of u
	}
	in.slope = func(u float64, state []float64) []float64 { return m.slope(state, moments(m.form(state)), tau(u)) }
	for i, t := range s.times {
		if !in.advance(state, s.schedule.integral(t)) {
			return nil
		}
		form, room := m.form(state), make([]float64, 0, len(m.terms))
		limit := func(x []float64) float64 { return floats.Dot(form, m.features(room, x)) }
		found := s.answersOver(data, m.means(state), oneOutput(limit), networks, i)
		if s.kind == "gaussian" || s.kind == "two-gaussians" { // the cubature serves polynomials only
			for _, name := range []string{observe.Accuracy, "size"} {
				delete(found.limit, name)
				delete(found.network, name)
			}
		}
		all = append(all, found)
	}
	return all
}
