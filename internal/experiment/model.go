package experiment

import (
	"math"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

func (r *reader) model() particles.Model {
	m := particles.Model{
		Seed:       uint64(r.count("seed", 1, 0, math.MaxInt64)),
		Data:       r.data(),
		Activation: r.activation(),
		Train:      r.train(),
	}
	r.start(&m)
	if weights := float64(m.N) * float64(m.Data.Dim); weights > maxWeights {
		r.failf("network.particles", "times data.dim is %.3g; the limit is %g", weights, float64(maxWeights))
	}
	m.Epsilon = r.epsilon(m.N)
	m.Steps = r.steps(m.Epsilon)
	m.Batch = int(r.count("sgd.batch", 1, 1, maxBatch))
	m.Schedule = r.schedule(m.Epsilon, m.Steps)
	m.Decay = r.nonNegative("sgd.decay", 0)
	m.Temperature = r.nonNegative("sgd.temperature", 0)
	return m
}

func (r *reader) data() samples.Law {
	law := samples.Law{Kind: samples.Kind(r.choice("data.kind", required, "two-gaussians", "gaussian", "hypercube", "file"))}
	if law.Kind == samples.File {
		return r.dataFile()
	}
	law.Dim = int(r.count("data.dim", required, 1, maxDim))
	if law.Kind == samples.TwoGaussians {
		if law.Delta = r.real("data.delta", required); math.Abs(law.Delta) > 1 {
			r.failf("data.delta", "must lie between −1 and 1, since 1 ± delta are deviations")
		}
		law.Informative = int(r.count("data.informative", law.Dim, 0, int64(law.Dim)))
		return law
	}
	law.Target = r.formula("data.target", required)
	law.Noise = r.nonNegative("data.noise", 0)
	if r.err == nil {
		r.check("data.target", r.inputs.checkTarget(law))
	}
	return law
}

func (r *reader) dataFile() samples.Law {
	law := samples.Law{Kind: samples.File, Dim: 1, Cyclic: r.choice("data.order", "random", "random", "cyclic") == "cyclic"}
	path := r.path("data.path")
	var want table.Columns
	if r.has("data.target") {
		want.Target = r.text("data.target", required)
	}
	if r.has("data.features") {
		want.Features = read(r, "data.features", required, "a list of column names in quotes", asList(asText))
	}
	if r.err != nil {
		return law
	}
	file, err := r.inputs.table(path, want)
	if !r.check("data.path", err) {
		return law
	}
	law.Table, law.Dim = file.rows, len(file.columns.Features)
	r.used["data.target"] = file.columns.Target
	if dim := r.count("data.dim", law.Dim, 1, maxDim); dim != int64(law.Dim) {
		r.failf("data.dim", "is %d, but the file has %d features", dim, law.Dim)
	}
	return law
}

func (r *reader) path(key string) string {
	path := r.inputs.locate(r.text(key, required))
	r.used[key] = path
	return path
}

func (r *reader) activation() particles.Activation {
	s := particles.Activation{Kind: particles.ActivationKind(
		r.choice("network.activation", required, "piecewise", "relu", "erf", "tanh", "sigmoid", "polynomial"))}
	switch s.Kind {
	case particles.Piecewise:
		const key = "network.knots"
		s.Knots = read(r, key, required, "a list of pairs [z, σ(z)]", asList(func(raw any) ([2]float64, bool) {
			if pair, ok := asList(asReal)(raw); ok && len(pair) == 2 {
				return [2]float64(pair), true
			}
			return [2]float64{}, false
		}))
		r.checkLength(key, len(s.Knots), maxKnots)
		r.check(key, s.Validate())
	case particles.Polynomial:
		const key = "network.coefficients"
		s.Coefficients = read(r, key, required, "a list of numbers, constant term first", asList(asReal))
		r.checkLength(key, len(s.Coefficients), maxCoefficients)
		r.check(key, s.Validate())
	}
	return s
}

func (r *reader) checkLength(key string, length, most int) {
	if length > most {
		r.failf(key, "has %d entries; the limit is %d", length, most)
	}
}

func (r *reader) train() particles.Groups {
	groups := read(r, "network.train", []string{"w"}, `a list of "a", "b" or "w"`, asList(asChoice("a", "b", "w")))
	return particles.Groups{A: slices.Contains(groups, "a"), B: slices.Contains(groups, "b"), W: slices.Contains(groups, "w")}
}

// start fills in the number of particles and where they begin.
func (r *reader) start(m *particles.Model) {
	const key = "network.particles"
	if !r.has("init.file") {
		m.N = int(r.count(key, required, 1, maxParticles))
		m.Init = particles.Init{W: r.weightLaw(), A: r.scalarLaw("init.a", 1), B: r.scalarLaw("init.b", 0)}
		return
	}
	path := r.path("init.file")
	if r.err != nil {
		return
	}
	rows, err := r.inputs.start(path, m.Width())
	if !r.check("init.file", err) {
		return
	}
	m.Init.Rows, m.N = rows, len(rows)/m.Width()
	if n := r.count(key, m.N, 1, maxParticles); n != int64(m.N) {
		r.failf("init.file", "has shape (%d, %d), but %s is %d", m.N, m.Width(), key, n)
	}
}

func (r *reader) weightLaw() particles.Law {
	if r.has("init.w") {
		r.failf("init.w", `must be a law, such as { law = "normal", scale = 1.0 }`)
	}
	return particles.Law{
		Kind:  particles.LawKind(r.choice("init.w.law", "normal", "normal", "sphere")),
		Scale: r.nonNegative("init.w.scale", 1),
	}
}

func (r *reader) scalarLaw(key string, constant float64) particles.Law {
	if !r.has(key+".law") && !r.has(key+".mean") && !r.has(key+".scale") {
		return particles.Law{Mean: read(r, key, constant, `a number within ±1e15, or a law such as { law = "signs", scale = 1.0 }`, asReal)}
	}
	if r.has(key) {
		r.failf(key, "is given both as a number and as a law")
	}
	return particles.Law{
		Kind:  particles.LawKind(r.choice(key+".law", required, "normal", "uniform", "signs")),
		Mean:  r.real(key+".mean", 0),
		Scale: r.nonNegative(key+".scale", 1),
	}
}

func (r *reader) epsilon(n int) float64 {
	const key = "sgd.epsilon"
	text, isFormula := r.settings[key].value.(string)
	if !isFormula {
		return r.positive(key, required)
	}
	r.used[key] = text
	f, err := r.inputs.formula(text, "N")
	if !r.check(key, err) {
		return 1
	}
	epsilon := f.At([]float64{float64(n)})
	if !(epsilon > 0 && epsilon <= maxMagnitude) {
		r.failf(key, "must be a positive number, but is %g at N = %d", epsilon, n)
	}
	return epsilon
}

func (r *reader) steps(epsilon float64) int64 {
	if r.has("sgd.steps") {
		if r.has("sgd.time") {
			r.failf("sgd.steps", "cannot be given together with sgd.time")
		}
		return r.count("sgd.steps", required, 0, maxSteps)
	}
	if !r.has("sgd.time") {
		r.failf("sgd.time", "is missing; give it, or else sgd.steps")
	}
	time := r.nonNegative("sgd.time", required)
	steps := math.Round(time / epsilon)
	switch {
	case !(steps <= maxSteps):
		r.failf("sgd.time", "needs %.3g steps at sgd.epsilon = %g; the limit is %g", steps, epsilon, float64(maxSteps))
	case steps == 0 && time > 0:
		r.failf("sgd.time", "is less than half a step of sgd.epsilon = %g", epsilon)
	default:
		return int64(steps)
	}
	return 0
}

// schedule checks ξ at the first step, the last, and evenly between them.
func (r *reader) schedule(epsilon float64, steps int64) string {
	const key, probes = "sgd.schedule", 64
	text := strings.TrimSpace(r.formula(key, "1"))
	if text == "1" {
		return ""
	}
	xi, err := r.inputs.formula(text, "t")
	for i := int64(0); i <= probes && r.check(key, err); i++ {
		t := float64(max(1, steps*i/probes)) * epsilon
		if value := xi.At([]float64{t}); !(value >= 0 && value < math.Inf(1)) {
			r.failf(key, "must be finite and not negative, but is %g at t = %g", value, t)
		}
	}
	return text
}
