package diffuse

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Langevin is the Diffuser of stochastic particles.
type Langevin struct {
	*flow.Dynamics
	Seed uint64
	// Matched sets each column's first two moments, after the noise, to what infinitely many particles would give.
	// That removes most of the noise from means, but the particles are no longer independent.
	Matched bool
	// First is the number of the first particle. If that is a multiple of Group, the noise of a particle does
	// not depend on how the particles are divided between calls.
	First int
}

const (
	// Group is how many particles draw from one generator.
	Group = 1024
	// NoiseCost is the work of a normal number, with its share of the moments and of a step's copies. A norm adds a χ².
	NoiseCost = 22 * work.Nanosecond
)

// moments are the weighted sums that matching needs of a column.
const (
	sumBefore = iota
	squaresBefore
	sumAfter
	squaresAfter
	moments
)

// Diffuse implements Diffuser.
func (l Langevin) Diffuse(job *work.Job, law field.Nodes, deviations []float64, key uint64) field.Nodes {
	space, n := l.Space, len(law.Weights)
	width := space.Width()
	cost := NoiseCost * float64(n*(width+3*len(space.Blocks)))
	sums := job.Sum(moments*width, n, Group, cost, func(sums []float64, from, to int) {
		// The outputs of one generator seed the next, so that neighbouring keys and groups are unrelated.
		stream := rand.NewPCG(l.Seed, key).Uint64()
		random := rand.New(rand.NewPCG(stream, rand.NewPCG(stream, uint64(l.First+from)).Uint64()))
		for i := from; i < to; i++ {
			weight := law.Weights[i]
			for column, deviation := range deviations {
				x, sums := &law.Rows[i*width+column], sums[moments*column:]
				before := *x
				if deviation > 0 {
					*x = l.perturb(random, column, before, deviation)
				}
				sums[sumBefore] += weight * before
				sums[squaresBefore] += weight * before * before
				sums[sumAfter] += weight * *x
				sums[squaresAfter] += weight * *x * *x
			}
		}
	})
	if l.Matched {
		l.match(job, law, deviations, sums)
	}
	l.Constrain(law.Rows)
	return law
}

// perturb adds noise to one coordinate, or to all those of a block whose norm is x.
func (l Langevin) perturb(random *rand.Rand, column int, x, deviation float64) float64 {
	x += deviation * random.NormFloat64()
	block := column - l.Space.FirstBlock()
	if block < 0 {
		return x
	}
	var across float64
	if others := l.Space.BlockDim(block) - 1; others > 0 {
		across = distuv.ChiSquared{K: float64(others), Src: random}.Rand()
	}
	return math.Sqrt(x*x + deviation*deviation*across)
}

// match stretches and shifts each column. A norm is only stretched.
func (l Langevin) match(job *work.Job, law field.Nodes, deviations, sums []float64) {
	// leastSpread is the variance over the mean square below which rounding would decide the stretch.
	const leastSpread = 1e-12
	width := len(deviations)
	stretches, shifts := make([]float64, width), make([]float64, width)
	for column, deviation := range deviations {
		sums, dim := sums[moments*column:], 1
		before, after := sums[sumBefore], sums[sumAfter]
		if block := column - l.Space.FirstBlock(); block >= 0 {
			before, after, dim = 0, 0, l.Space.BlockDim(block)
		}
		wanted := sums[squaresBefore] - before*before + float64(dim)*deviation*deviation
		drawn := sums[squaresAfter] - after*after
		stretches[column] = 1
		if drawn > leastSpread*after*after {
			stretches[column] = math.Sqrt(max(wanted, 0) / drawn)
		}
		shifts[column] = before - stretches[column]*after
	}
	job.Split(len(law.Weights), Group, work.Nanosecond*float64(len(law.Rows)), func(from, to int) {
		for i := from; i < to; i++ {
			row := law.Rows[i*width:][:width]
			for column, x := range row {
				row[column] = stretches[column]*x + shifts[column]
			}
		}
	})
}
