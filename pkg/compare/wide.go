package compare

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/dense"
	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/model"
)

// This file draws from a law that is wider than the data's, for importance sampling.
//
// Every law makes its x from a standard normal vector g, whose density is p. A network is large where g reaches far
// along a particle's w, and a target along directions of its own. So a wide draw picks one such direction u and one
// power k, and has the density p(g)·⟨u,g⟩ᵏ/E⟨u,g⟩ᵏ. Over all picks the density is q, and q/p is itself a network with
// a polynomial unit. With s wide draws for each held-out sample, a point of either kind has the weight 1/(1 + s·q/p):
// the balance heuristic of multiple importance sampling. Weighted, a loss that grows no faster than q/p is bounded.

// widePowers put ⟨u,g⟩ at about ±2, ±3, ±4 and ±5.7.
var widePowers = []int{4, 8, 16, 32}

const (
	// Tails are heavy if the unit grows faster than a square, under the exponential loss, and if the target's kurtosis
	// exceeds heavyKurtosis. That of z² − 1 is 15.
	heavyKurtosis = 20
	// There is a wide draw for so many held-out samples, and the draws follow so many particles.
	lightSpacing, lightParticles = 4, 64
	heavySpacing, heavyParticles = 1, 1 << 14
	// mostLightNumbers is the size of the largest network that gets wide draws though its tails are not heavy. The
	// draws are evaluated in this process, and fetching more particles from workers or a GPU would slow the run.
	mostLightNumbers = 1 << 23
	// mostHeavyNumbers bounds the memory for the particles that the draws follow, which all lie in this process.
	mostHeavyNumbers = 1 << 26
	// The target's directions are the best of searchedPoints. It has at most mostDirections of those, and as many axes.
	searchedPoints, mostDirections = 1024, 16
	// firstWideSample is where the wide draws take their normal numbers from the held-out stream, beyond its samples.
	firstWideSample = 1 << 36
)

// wideLaw is the part of the wider law that does not depend on the particles.
type wideLaw struct {
	*heldOut
	ratio              *dense.Layer // its unit is q/p for one direction
	growth             float64      // of the model's unit
	ofFormulas         [][]float64  // the directions of the target and of the means over the data
	least              int          // the fewest held-out samples that a network is evaluated on
	spacing, particles int          // the second is 0 if there are no wide draws
}

func newWideLaw(h *heldOut, growth float64) (wideLaw, error) {
	coefficients := make([]float64, slices.Max(widePowers)+1)
	for _, power := range widePowers {
		coefficients[power] = 1 / float64(len(widePowers))
		for odd := 1; odd < power; odd += 2 {
			coefficients[power] /= float64(odd)
		}
	}
	ratio, err := dense.New(model.Activation{Kind: model.Polynomial, Coefficients: coefficients}, nil)
	m, l := h.model, &wideLaw{heldOut: h, ratio: ratio, growth: growth}
	kurtosis := 0.0
	if m.Data.HasTarget() {
		target, _ := formula.ParseTarget(m.Data.Target, m.Data.Dim) // the law is valid
		l.ofFormulas, kurtosis = searchTails(target, m.Data.Dim)
		l.addAxes(target.Uses(), 0)
	}
	for _, mean := range h.formulas {
		l.addAxes(mean.Uses(), 2) // y and the prediction come before x
	}
	switch {
	case growth > 2 || m.Loss == model.Exponential || kurtosis > heavyKurtosis:
		l.spacing, l.particles, l.least = heavySpacing, min(heavyParticles, mostHeavyNumbers/m.Width()), UsualSamples
	case m.N*m.Width() <= mostLightNumbers:
		l.spacing, l.particles = lightSpacing, lightParticles
	}
	return *l, err
}

// addAxes takes the variables that a formula reads, of which x1 has the given index.
func (l *wideLaw) addAxes(variables []int, first int) {
	for _, j := range variables[:min(len(variables), mostDirections)] {
		if j >= first {
			axis := make([]float64, l.model.Data.Dim)
			axis[j-first] = 1
			l.ofFormulas = append(l.ofFormulas, axis)
		}
	}
}

// searchTails tries a target on widely spread normal points. It returns those that add the most to E y⁴, and the
// kurtosis E y⁴/(E y²)².
func searchTails(target *formula.Formula, dim int) (directions [][]float64, kurtosis float64) {
	const addedSquare = 16 // to ‖x‖², so that a point may lie four deviations out
	read := target.Uses()
	variance := 1 + addedSquare/float64(max(len(read), 1))
	place := func(x []float64, point int) []float64 {
		random := rand.New(rand.NewPCG(uint64(point), searchedPoints))
		for _, j := range read {
			x[j] = math.Sqrt(variance) * random.NormFloat64()
		}
		return x
	}
	var mass, second float64
	x, fourths := make([]float64, dim), make([]float64, searchedPoints)
	for point := range fourths {
		y := target.At(place(x, point))
		if weight := math.Exp(floats.Dot(x, x) * (1/variance - 1) / 2); y*y*y*y < math.Inf(1) {
			mass, second, fourths[point] = mass+weight, second+weight*y*y, weight*y*y*y*y
		}
	}
	order := make([]int, searchedPoints)
	floats.Argsort(fourths, order)
	for _, point := range order[searchedPoints-mostDirections:] {
		directions = append(directions, place(make([]float64, dim), point))
	}
	return directions, floats.Sum(fourths) * mass / (second * second)
}

// wideDraws is the wider law for one network.
type wideDraws struct {
	*wideLaw
	directions []float64 // as particles with a = 1, b = 0 and ‖w‖ = 1
	chances    []float64 // of each direction
	cumulative []float64 // of those
}

// around follows the first particles of a network.
func (l *wideLaw) around(ctx context.Context, network Network) (tails, error) {
	rows, err := FirstRows(ctx, l.model, network, min(l.model.N, l.particles))
	return l.along(rows), err
}

// along gives half of the draws to the formulas' directions. The given particles share the others by their size.
func (l *wideLaw) along(rows []float64) tails {
	const mostGrowth = 8 // so that no size overflows
	if l.particles == 0 {
		return noTails{}
	}
	m, d := l.model, &wideDraws{wideLaw: l}
	d.directions = make([]float64, 0, len(rows)+len(l.ofFormulas)*m.Width())
	for row := range slices.Chunk(rows, m.Width()) {
		a, _, w := m.Layout().Split(row)
		d.add(w, a[0]*a[0]*math.Pow(1+floats.Dot(w, w), min(l.growth, mostGrowth)))
	}
	ofParticles := cmp.Or(floats.Sum(d.chances), 1)
	for _, direction := range l.ofFormulas {
		d.add(direction, ofParticles/float64(len(l.ofFormulas)))
	}
	if d.chances == nil {
		return noTails{}
	}
	floats.Scale(1/floats.Sum(d.chances), d.chances)
	d.cumulative = floats.CumSum(make([]float64, len(d.chances)), d.chances)
	return d
}

// add passes over a direction that is 0 or not finite.
func (d *wideDraws) add(direction []float64, size float64) {
	norm := floats.Norm(direction, 2)
	if !(norm*size > 0 && norm*size < math.Inf(1)) {
		return
	}
	d.directions, d.chances = append(d.directions, 1, 0), append(d.chances, size)
	for _, value := range direction {
		d.directions = append(d.directions, value/norm)
	}
}

func (d *wideDraws) count(samples int) int { return samples / d.spacing }

// batch takes the signs, the powers and the directions in turn, from a random start. That is more even than to draw
// them, so the standard errors, which count the draws as independent, are a little too large.
func (d *wideDraws) batch(span model.Span) *batch {
	m, first := d.model, firstWideSample+int64(span.From)
	seed, source := *cmp.Or(m.SampleSeed, &m.Seed), rand.NewPCG(0, 0)
	normals, random := d.noisy.Normals(first, span.Len()), rand.New(source)
	start := rand.New(rand.NewPCG(seed, 0)).IntN(1 << 20)
	for k := range span.Len() {
		turn, g := start+span.From+k, normals[k*m.Data.Dim:][:m.Data.Dim]
		sign, power := float64(turn%2*2-1), widePowers[turn/2%len(widePowers)]
		_, place := math.Modf(float64(turn/2/len(widePowers)) * math.Phi)
		i, _ := slices.BinarySearch(d.cumulative[:len(d.cumulative)-1], place)
		u := m.Layout().W.Of(m.Layout().Row(d.directions, i))
		// The density zᵏ·p(z) is that of the norm of k + 1 normal numbers, with either sign.
		source.Seed(seed, math.Float64bits(g[0])+uint64(turn))
		square := 0.0
		for range power + 1 {
			z := random.NormFloat64()
			square += z * z
		}
		floats.AddScaled(g, sign*math.Sqrt(square)-floats.Dot(u, g), u)
	}
	b := &batch{heldOut: d.heldOut, wide: true, weights: d.weightsAt(normals)}
	b.x, b.y = d.risk.Samples.RowsFrom(first, normals)
	if d.means() > 0 {
		_, b.noisyY = d.noisy.RowsFrom(first, normals)
	}
	return b
}

func (d *wideDraws) weigh(span model.Span) []float64 {
	return d.weightsAt(d.noisy.Normals(int64(span.From), span.Len()))
}

func (d *wideDraws) weightsAt(normals []float64) []float64 {
	points := dense.NewPoints(normals, model.NewLayout(1, d.model.Data.Dim))
	weights := make([]float64, points.Len())
	d.ratio.Predict(weights, points, d.directions, d.chances)
	for k, ratio := range weights {
		weights[k] = 1 / (1 + ratio/float64(d.spacing))
	}
	return weights
}
