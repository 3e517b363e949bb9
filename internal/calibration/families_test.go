package calibration

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// family is a kind of experiment. In the long suite each is drawn in proportion to its share.
type family struct {
	name  string
	share int
	draw  func(d draw)
}

var families = []family{
	{"linear units", 3, draw.linearUnits},
	{"quadratic units", 3, draw.quadraticUnits},
	{"temperature", 3, draw.warm},
	{"awkward tables", 3, draw.awkwardTable},
	{"large tables", 2, draw.largeTable},
	{"smooth units", 3, draw.smoothUnits},
	{"few rows", 3, draw.fewRows},
	{"long times", 2, draw.longTime},
	{"given particles", 2, draw.givenParticles},
	{"noisy particles", 2, draw.noisyParticles},
	{"teachers", 2, draw.teacher},
	{"Hermite units", 2, draw.hermite},
	{"wide hypercubes", 1, draw.wideCube},
	{"several outputs", 3, draw.severalOutputs},
}

var (
	relu = unit{text: "relu", kinked: true, kernel: reluKernel, at: func(z float64) (value, slope float64) {
		return max(z, 0), float64(math.Float64bits(0-z) >> 63)
	}}
	absolute = unit{text: "abs(z)", kinked: true, at: func(z float64) (value, slope float64) {
		return math.Abs(z), math.Copysign(1, z)
	}}
	erf = unit{text: "erf", kernel: erfKernel, at: func(z float64) (value, slope float64) {
		return math.Erf(z), 2 / math.SqrtPi * math.Exp(-z*z)
	}}
	tanh = unit{text: "tanh", at: func(z float64) (value, slope float64) {
		value = math.Tanh(z)
		return value, 1 - value*value
	}}
	sigmoid = unit{text: "sigmoid", at: func(z float64) (value, slope float64) {
		value = 1 / (1 + math.Exp(-z))
		return value, value * (1 - value)
	}}
	sine = unit{text: "sin(z)", at: math.Sincos}
)

func polynomial(c0, c1, c2 float64) unit {
	return unit{
		text: fmt.Sprintf("%g + %g*z + %g*z^2", c0, c1, c2), coefficients: []float64{c0, c1, c2},
		at: func(z float64) (value, slope float64) { return c0 + z*(c1+z*c2), c1 + 2*c2*z },
	}
}

var steady = schedule{"1", func(t float64) float64 { return t }}

// draw fills in a setting at random.
type draw struct {
	*setting
	*rand.Rand
}

func pick[T any](d draw, choices ...T) T { return choices[d.IntN(len(choices))] }

// between is uniform, but has few digits.
func (d draw) between(from, to float64) float64 { return rounded(from + (to-from)*d.Float64()) }

func rounded(x float64) float64 { return math.Round(1000*x) / 1000 }

// newSetting draws the settings that all families share, and then the family's.
func newSetting(f family, random *rand.Rand) *setting {
	d := draw{&setting{outputs: 1, loss: "square", trained: "w", alpha: 1, a: law{mean: 1}, epsilon: 1e-3}, random}
	d.seed, d.particles = 1+d.IntN(1e6), pick(d, 32, 64, 200)
	d.w, d.threshold = law{"normal", 0, d.between(0.3, 1.3)}, d.between(0, 0.4)
	d.decay, d.schedule = pick(d, 0, 0, 0.05, 0.3), steady
	d.tolerance, d.effort = pick(d, 0, 1e-2, 1e-3, 1e-4, 1e-6), pick(d, 0.003, 0.01)
	d.until(d.between(0.3, 2))
	f.draw(d)
	return d.setting
}

func (d draw) until(end float64) {
	d.times = []float64{0, math.Ceil(15*end) / 100, math.Ceil(50*end) / 100, math.Ceil(100*end) / 100}
}

func (d draw) anySchedule() {
	k := pick(d, 3.0, 40, 5000)
	squareWave := func(t float64) float64 {
		periods, phase := math.Modf(k * t / (2 * math.Pi))
		return 2 * math.Pi / k * (periods + min(2*phase, 1))
	}
	d.schedule = pick(d, steady, steady, steady,
		schedule{"t^(-1/4)", func(t float64) float64 { return math.Pow(t, 0.75) / 0.75 }},
		schedule{"2/(1 + t)", func(t float64) float64 { return 2 * math.Log1p(t) }},
		schedule{fmt.Sprintf("1 + cos(%g*t)", k), func(t float64) float64 { return t + math.Sin(k*t)/k }},
		schedule{fmt.Sprintf("1 + sign(sin(%g*t))", k), squareWave})
}

// anyStart draws the laws of a and b, and which groups are trained how fast.
func (d draw) anyStart(trained ...string) {
	d.trained, d.rates = pick(d, trained...), [3]float64{pick(d, 1, 1, 0.3), pick(d, 1.0, 1, 2), pick(d, 1, 1, 0.5)}
	d.a = pick(d, law{mean: 1}, law{"signs", 0, 1}, law{"signs", 0.3, 0.7}, law{"uniform", 0.5, 0.5},
		law{"normal", 0, 0.7})
	d.b = pick(d, law{}, law{}, law{mean: 0.4}, law{"normal", 0, 0.5})
}

// anyLaw draws generated data, on which a Gaussian target reads x1 in any way and the rest quadratically.
func (d draw) anyLaw(kinds ...string) {
	d.kind, d.dim = pick(d, kinds...), pick(d, 2, 3, 5)
	last := fmt.Sprint("x", d.dim)
	switch d.kind {
	case "two-gaussians":
		d.delta, d.informative = d.between(0.1, 0.7), 1+d.IntN(d.dim)
	case "hypercube":
		d.dim = pick(d, 3, 6, 12)
		d.target = pick(d, "x1", "x1*x2", "x1 + x1*x2 + 0.5", "x1*x2*x3 + 0.7*x2", "sign(x1 + x2 + x3)")
	default:
		d.target = pick(d, "x1", "x1^2", "relu(x1 - 0.5)", "abs(x1) + x1", "sign(x1)", "tanh(2*x1)", "exp(x1/2)",
			"x1 + hermite(4, x1)/5", fmt.Sprintf("x1 + exp(-%g*(x1 - %g)^2)", pick(d, 50.0, 1000), d.between(0, 0.6)))
		d.target += pick(d, "", "", " + 0.5*"+last, " - 0.4*"+last+"^2", " + 0.5*x1*"+last)
		d.noise = pick(d, 0, 0, 0.3)
	}
}

// anyTable draws training and test rows. With classes, the labels are ±1 and the loss is any.
func (d draw) anyTable(rows, dim int, classes bool) {
	d.kind, d.dim = "file", dim
	table := func(n int) (table []sample) {
		for k := range n {
			x := make([]float64, dim)
			for j := range x {
				x[j] = rounded(d.NormFloat64())
			}
			y := rounded(math.Sin(1.5*x[0]) + 0.5*x[dim-1]*x[0] + 0.3*d.NormFloat64())
			if classes {
				y = math.Copysign(1, y)
			}
			if classes && k < 2 {
				y = float64(2*k - 1) // both occur
			}
			table = append(table, sample{x: x, y: y, weight: 1 / float64(n)})
		}
		return table
	}
	d.train, d.test = table(rows), pick(d, nil, table(5), table(30))
	if classes {
		d.loss = pick(d, "square", "logistic", "logistic", "exponential")
	}
}

// spoil gives a table one of the faults that real ones have.
func (d draw) spoil(scale, outlier float64) {
	row := &d.train[d.IntN(len(d.train))]
	switch d.IntN(5) {
	case 0: // an unscaled feature
		for _, p := range slices.Concat(d.train, d.test) {
			p.x[0] = rounded(scale * (p.x[0] + 1))
		}
	case 1: // a row far out
		floats.Scale(scale, row.x)
	case 2: // two distinct rows, but for their labels
		for k := range d.train {
			d.train[k].x = d.train[k%2].x
		}
	case 3: // a constant feature
		for _, p := range d.train {
			p.x[d.dim-1] = 1
		}
	default:
		if d.loss == "square" {
			row.y = -outlier
		}
	}
	largest := 0.0
	for _, p := range d.train {
		largest = max(largest, floats.Dot(p.x, p.x), 10*math.Abs(p.y))
	}
	for d.epsilon*largest > 0.1 && d.epsilon > 2e-5 { // SGD must be stable
		d.epsilon /= 10
	}
}

func (d draw) linear() {
	d.unit, d.oracle = polynomial(pick(d, 0, 0, 0.5), 1, 0), byMoments
	d.anyStart("w", "bw", "aw", "abw")
}

func (d draw) quadratic() {
	d.unit, d.oracle = polynomial(pick(d, 0, -0.3), pick(d, 0, 0, 0.5), pick(d, 1, 0.4)), byMoments
	d.anyStart("w", "bw")
	if d.a.kind == "normal" {
		d.a = law{mean: 1}
	}
}

func (d draw) linearUnits() {
	d.anyLaw("gaussian", "gaussian", "gaussian", "hypercube")
	d.linear()
	d.anySchedule()
	if d.IntN(4) == 0 {
		d.alpha, d.mirror = pick(d, 3.0, 30, 1000), true
	}
}

func (d draw) quadraticUnits() {
	d.anyLaw("gaussian", "gaussian", "two-gaussians", "hypercube")
	d.quadratic()
	d.anySchedule()
	d.epsilon = 1e-4
}

func (d draw) warm() {
	pick(d, d.linearUnits, d.quadraticUnits, d.awkwardTable)()
	if d.IntN(2) == 0 { // few enough coordinates for a grid
		d.trained, d.a, d.b, d.alpha, d.mirror = "w", law{mean: 1}, law{}, 1, false
	}
	end := slices.Max(d.times)
	d.temperature = fmt.Sprint(pick(d, 0.003, 0.03, 0.2)) + pick(d, "", "", "/(1 + 3*t)",
		fmt.Sprintf("*(1 + sign(t - %g))", d.between(0.2*end, 0.97*end)))
}

func (d draw) awkwardTable() {
	d.anyTable(pick(d, 2, 3, 8, 40), pick(d, 1, 2, 4), d.IntN(2) == 0)
	pick(d, d.linear, d.linear, d.quadratic)()
	d.spoil(pick(d, 3, 10/(1+2*d.unit.coefficients[2])), 30)
}

func (d draw) largeTable() {
	d.anyTable(pick(d, 3000, 12000, 40000), pick(d, 2, 4), d.IntN(4) == 0)
	d.linear()
	d.loss, d.particles = "square", 32
	d.spoil(pick(d, 5.0, 30), pick(d, 99.0, 999))
	d.until(d.between(0.1, 0.6))
}

func (d draw) smoothUnits() {
	d.kind, d.dim = pick(d, "gaussian", "gaussian", "two-gaussians"), pick(d, 1, 1, 2)
	d.unit, d.w.scale = pick(d, erf, tanh, sigmoid, sine), d.between(0.2, 0.7)
	d.anyStart("w", "bw", "aw", "abw", "ab")
	if d.dim == 2 && d.b.kind != "" || d.kind == "two-gaussians" && d.b.mean == 0 {
		d.b = law{mean: -0.5}
	}
	if d.dim == 2 && d.a.kind != "" {
		d.a = law{mean: 0.8}
	}
	if d.kind == "gaussian" {
		target := pick(d, "tanh(x%d)", "0.4*x1*x%d + 0.3", "sin(x1 - x%d/2)", "erf(x%d) - 0.2*x1^2")
		d.target = fmt.Sprintf(target, d.dim)
	} else {
		d.delta, d.informative = d.between(0.1, 0.5), 1+d.IntN(d.dim)
		d.loss = pick(d, "square", "logistic", "exponential")
	}
	d.anySchedule()
	d.until(d.between(0.2, 1))
	d.oracle = byParticles(150, 40*math.Pow(5, float64(d.dim-1)))
}

// smallData draws a table of few rows or a small hypercube, and any unit.
func (d draw) smallData() (rows float64) {
	if d.IntN(4) == 0 {
		d.kind, d.dim, d.target = "hypercube", 3, pick(d, "x1*x2", "x1 + 0.5*x2*x3", "x1 + 2")
	} else {
		d.anyTable(pick(d, 3, 5, 10), pick(d, 1, 2, 4, 12), d.IntN(2) == 0)
	}
	d.unit = pick(d, relu, relu, absolute, tanh, sigmoid, erf)
	d.anyStart("w", "bw", "aw", "abw")
	if d.dim > 1 && d.IntN(4) == 0 {
		d.sphere = pick(d, 1, 1.5)
	}
	if d.train == nil {
		return 8
	}
	return float64(len(d.train))
}

func (d draw) fewRows() {
	d.oracle = byParticles(6000/d.smallData(), 0)
	if d.train != nil && d.IntN(2) == 0 {
		d.spoil(3, 10)
	}
	if d.dim > 1 && d.IntN(4) == 0 {
		d.w.kind = "sphere"
	}
	d.anySchedule()
}

func (d draw) longTime() {
	d.oracle = byParticles(1200/d.smallData(), 0)
	if d.sphere == 0 && d.IntN(2) == 0 { // the network first rests on a saddle
		size := pick(d, 1e-3, 0.03)
		d.trained, d.a, d.b, d.w.scale = "abw", law{"signs", 0, 1.4 * size}, law{"normal", 0, size}, size
	}
	d.until(pick(d, 15.0, 30, 60))
	d.epsilon, d.decay = 0.01, pick(d, 0, 0.02)
}

func (d draw) givenParticles() {
	if d.smallData(); d.train != nil && d.IntN(2) == 0 {
		d.spoil(3, 10)
	}
	d.particles, d.oracle = pick(d, 2, 7, 40), byParticles(0, 0)
	for j := range d.particles * d.width() {
		d.given = append(d.given, float64(float32(d.NormFloat64()*[]float64{1, 0.3, d.w.scale}[min(j%d.width(), 2)])))
	}
	d.until(pick(d, 1.0, 3, 10))
	d.anySchedule()
}

func (d draw) noisyParticles() {
	d.oracle = byParticles(9000/d.smallData(), 0)
	d.temperature = fmt.Sprint(pick(d, 0.003, 0.03, 0.1)) + pick(d, "", "/(1 + t)")
	d.tolerance = pick(d, 0, 0.03, 0.1)
	d.until(d.between(0.3, 1.2))
}

func (d draw) teacher() {
	d.kind, d.dim, d.noise = "gaussian", pick(d, 6, 16, 50), pick(d, 0, 0.2)
	d.unit, d.oracle = pick(d, relu, erf), byKernels(8, 5)
	d.target, d.particles = d.unit.text+"(x1)", pick(d, 32, 100)
	if d.IntN(3) == 0 {
		d.w, d.sphere = law{"sphere", 0, 1}, 1
		d.until(d.between(2, 10))
	}
	d.anySchedule()
}

func (d draw) hermite() {
	degree := pick(d, 2, 3, 4, 4, 6)
	norm := math.Sqrt(math.Gamma(float64(degree + 1)))
	d.kind, d.dim, d.w, d.sphere = "gaussian", pick(d, 6, 16, 32), law{"sphere", 0, 1}, 1
	d.target = fmt.Sprintf("hermite(%d, x1)/%v", degree, norm)
	d.unit = unit{text: fmt.Sprintf("hermite(%d, z)/%v", degree, norm), kernel: hermiteKernel(degree)}
	d.epsilon, d.particles, d.decay, d.oracle = 1e-4, pick(d, 50, 200), 0, byKernels(40, 4)
	d.until(d.between(0.2, 1.2))
}

func (d draw) wideCube() {
	d.kind, d.dim, d.target = "hypercube", pick(d, 12, 13), pick(d, "x1 + 2", "x1 + 1", "relu(x1)")
	d.unit, d.oracle, d.particles = relu, byOrbits, 32
	d.trained, d.decay, d.epsilon = pick(d, "w", "w", "bw", "aw"), pick(d, 0, 0.1, 0.1), 0.005
	d.until(pick(d, 3.0, 20, 60))
}

func (d draw) severalOutputs() {
	d.outputs, d.classes = pick(d, 2, 3, 6), d.IntN(4) > 0
	d.anyTable(pick(d, 6, 10), pick(d, 1, 2, 4, 8), false)
	for _, table := range [][]sample{d.train, d.test} {
		for k := range table {
			table[k].ys = make([]float64, d.outputs)
			table[k].ys[k%d.outputs] = 1
			for c := 0; c < d.outputs && !d.classes; c++ {
				table[k].ys[c] = rounded(table[k].y*math.Cos(float64(c)) + 0.3*d.NormFloat64())
			}
		}
	}
	if d.classes {
		d.loss = pick(d, "square", "cross-entropy", "cross-entropy")
	}
	d.unit, d.oracle = pick(d, relu, relu, tanh, erf, sine), byParticles(9000/float64(len(d.train)), 0)
	if d.anyStart("w", "aw", "abw", "abw"); d.a.kind == "" { // an untrained constant makes all outputs equal
		d.trained = "abw"
	}
	switch d.IntN(6) {
	case 0:
		d.alpha, d.mirror = 3, true
	case 1:
		d.temperature = "0.03"
	case 2:
		d.sphere = float64(min(d.dim-1, 1))
	}
	d.anySchedule()
}
