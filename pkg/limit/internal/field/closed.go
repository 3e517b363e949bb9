package field

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// Ridge is f(z) = Constant + Linear·z + Abs·|z| + Erf·erf(Rate·z). For jointly normal u and v with mean 0,
// E f(u)g(v) has a closed form: the arc-cosine kernel of Cho and Saul, and the arcsine kernel of Williams.
type Ridge struct{ Constant, Linear, Abs, Erf, Rate float64 }

// Ridge writes the unit as a Ridge, and reports whether it is one.
func (u *Unit) Ridge() (f Ridge, ok bool) {
	if u.remainder != nil || len(u.polynomial) > 2 || len(u.steps) > 1 || len(u.ramps) > 1 {
		return f, false
	}
	line := append(slices.Clone(u.polynomial), 0)
	f.Constant, f.Linear = line[0], line[1]
	for _, step := range u.steps {
		f.Constant += step.gain / 2
		f.Erf, f.Rate = step.gain/2, 1/(math.Sqrt2*step.at)
	}
	for _, ramp := range u.ramps {
		f.Linear += ramp.gain / 2
		f.Abs = ramp.gain / 2
	}
	return f, !u.Kinked() || u.KinkedAt(0)
}

// factor is one of the two factors of a kernel: a Ridge, and the variance of its argument.
type factor struct {
	Ridge
	variance, deviation float64
	flattening          float64 // 1 + 2·Rate²·variance
	erfSlope            float64 // the mean slope of the erf
}

func (f Ridge) at(variance float64) factor {
	flattening := 1 + 2*f.Rate*f.Rate*variance
	return factor{f, variance, math.Sqrt(variance), flattening, 2 * f.Erf * f.Rate / math.Sqrt(math.Pi*flattening)}
}

// kernel returns E f(u)g(v), and its derivatives in the variance of u and in the covariance.
func kernel(f, g *factor, covariance float64) (value, inVariance, inCovariance float64) {
	const meanAbs = math.Sqrt2 / math.SqrtPi
	value = f.Constant*g.Constant + meanAbs*(f.Constant*g.Abs*g.deviation+g.Constant*f.Abs*f.deviation)
	inCovariance = f.Linear*(g.Linear+g.erfSlope) + g.Linear*f.erfSlope
	value += covariance * inCovariance
	erfBend := f.Rate * f.Rate / f.flattening
	inVariance = -covariance * g.Linear * f.erfSlope * erfBend
	if f.Erf != 0 && g.Erf != 0 {
		scale := 2 * f.Rate * g.Rate / math.Sqrt(f.flattening*g.flattening)
		sine, gain := scale*covariance, 2/math.Pi*f.Erf*g.Erf
		slope := gain * scale / math.Sqrt(1-sine*sine)
		value += gain * math.Asin(sine)
		inCovariance += slope
		inVariance -= slope * covariance * erfBend
	}
	if f.Abs == 0 || f.deviation == 0 {
		return value, inVariance, inCovariance
	}
	inVariance += meanAbs * g.Constant * f.Abs / (2 * f.deviation)
	if g.Abs != 0 && g.deviation > 0 {
		both, gain := f.deviation*g.deviation, 2/math.Pi*f.Abs*g.Abs
		cosine := min(max(covariance/both, -1), 1)
		sine, angle := math.Sqrt(1-cosine*cosine), math.Asin(cosine)
		value += gain * both * (sine + cosine*angle)
		inCovariance += gain * angle
		inVariance += gain * both * sine / (2 * f.variance)
	}
	return value, inVariance, inCovariance
}

// closed is the Field for Gaussian classes whose labels are sums of Ridges, and a unit that is one with no bias.
// It is exact, and its time is quadratic in the rows.
type closed struct {
	dim     int
	unit    Ridge
	classes []Class
}

// Build implements Spec.
func (s ClosedSpec) Build(_ *work.Job, unit *Unit, _ model.Loss) Field {
	ridge, _ := unit.Ridge()
	return &closed{s.Space.Dim, ridge, s.Classes}
}

// AnyBias implements Field. Closed kernels take every bias as 0.
func (c *closed) AnyBias() Field { return c }

// Properties implements Field.
func (c *closed) Properties() Properties { return Properties{} }

// Fitted implements Field.
func (c *closed) Fitted(job *work.Job, law Nodes) ([]float64, float64) { return nil, c.Risk(job, law) }

// source is one term gain·f(⟨w,x⟩) of y − ŷ. Its w is scaled by the deviations of a class, so that x is standard.
type source struct {
	factor
	gain float64
	w    []float64
}

// Residual implements Field. It lists, for each particle, weight·a and then w.
func (c *closed) Residual(_ *work.Job, law Nodes) Residual {
	r := make(Residual, 0, len(law.Rows))
	layout := model.NewLayout(1, c.dim)
	for i, weight := range law.Weights {
		a, _, w := layout.Split(layout.Row(law.Rows, i))
		r = append(append(r, weight*a[0]), w...)
	}
	return r
}

func (c *closed) newSource(class Class, f Ridge, gain float64, w []float64) source {
	if class.Deviations != nil && w != nil {
		w = floats.MulTo(make([]float64, len(w)), w, class.Deviations)
	}
	return source{f.at(floats.Dot(w, w)), gain, w}
}

func (c *closed) sources(class Class, r Residual) []source {
	sources := make([]source, 0, len(class.Teachers)+len(r)/(c.dim+1))
	for _, teacher := range class.Teachers {
		sources = append(sources, c.newSource(class, teacher.Ridge, 1, teacher.W))
	}
	for particle := range slices.Chunk(r, c.dim+1) {
		sources = append(sources, c.newSource(class, c.unit, -particle[0], particle[1:]))
	}
	return sources
}

// correlate returns E[(y − ŷ)f(⟨w,x⟩)], and adds its gradient in w to pull, if that is set.
func correlate(own *source, sources []source, pull []float64) (total float64) {
	var outward float64
	for i := range sources {
		other, covariance := &sources[i], 0.0
		if own.w != nil && other.w != nil {
			covariance = floats.Dot(own.w, other.w)
		}
		value, inVariance, inCovariance := kernel(&own.factor, &other.factor, covariance)
		total += other.gain * value
		outward += 2 * other.gain * inVariance
		if pull != nil && other.w != nil {
			floats.AddScaled(pull, other.gain*inCovariance, other.w)
		}
	}
	if pull != nil {
		floats.AddScaled(pull, outward, own.w)
	}
	return total
}

func (c *closed) cost(rows, sources int) float64 {
	return float64((rows+1)*sources) * (kernelCost + scalarCost*float64(c.dim))
}

// Drift implements Field. It leaves the drift in b at 0.
func (c *closed) Drift(job *work.Job, r Residual, rows, out []float64) {
	clear(out)
	layout, share := model.NewLayout(1, c.dim), 1/float64(len(c.classes))
	n := len(rows) / layout.Width()
	for _, class := range c.classes {
		sources := c.sources(class, r)
		job.Split(n, plainGrain, c.cost(n, len(sources)), func(from, to int) {
			pull := make([]float64, c.dim)
			for i := from; i < to; i++ {
				a, _, w := layout.Split(layout.Row(rows, i))
				inA, _, inW := layout.Split(layout.Row(out, i))
				clear(pull)
				own := c.newSource(class, c.unit, 1, w)
				inA[0] += share * correlate(&own, sources, pull)
				if class.Deviations != nil {
					floats.Mul(pull, class.Deviations)
				}
				floats.AddScaled(inW, share*a[0], pull)
			}
		})
	}
}

// Risk implements Field.
func (c *closed) Risk(job *work.Job, law Nodes) (risk float64) {
	r := c.Residual(job, law)
	for _, class := range c.classes {
		sources, square := c.sources(class, r), 0.0
		job.Spent += c.cost(len(sources), len(sources))
		for i := range sources {
			square += sources[i].gain * correlate(&sources[i], sources, nil)
		}
		risk += (max(square, 0) + class.Noise*class.Noise) / float64(len(c.classes))
	}
	return risk
}
