package diffuse

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Langevin is the Medium of stochastic particles with equal weights. After each kick, a column's
// first two moments are set to what infinitely many particles would give, which removes most of the noise.
type Langevin struct {
	*transport.Dynamics
	Random *rand.Rand
}

// Diffuse implements Medium.
func (l Langevin) Diffuse(job *work.Job, law field.Nodes, variance float64) field.Nodes {
	job.Spent += 25 * float64(len(law.Rows))
	for column := range l.Space.Width() {
		switch block := column - l.Space.FirstBlock(); {
		case !l.Trained(column):
		case block < 0:
			l.kick(law.Rows[column:], variance)
		default:
			l.kickNorm(law.Rows[column:], variance, l.Space.BlockDim(block))
		}
	}
	return law
}

func (l Langevin) moments(column []float64) (mean, variance float64) {
	width, n := l.Space.Width(), 0.0
	for i := 0; i < len(column); i += width {
		mean, n = mean+column[i], n+1
	}
	mean /= n
	for i := 0; i < len(column); i += width {
		variance += (column[i] - mean) * (column[i] - mean)
	}
	return mean, variance / n
}

func (l Langevin) kick(column []float64, variance float64) {
	width, deviation := l.Space.Width(), math.Sqrt(variance)
	mean, before := l.moments(column)
	for i := 0; i < len(column); i += width {
		column[i] += deviation * l.Random.NormFloat64()
	}
	drawnMean, drawn := l.moments(column)
	stretch := 1.0
	if drawn > 0 {
		stretch = math.Sqrt((before + variance) / drawn)
	}
	for i := 0; i < len(column); i += width {
		column[i] = mean + stretch*(column[i]-drawnMean)
	}
}

func (l Langevin) kickNorm(column []float64, variance float64, dim int) {
	width, deviation := l.Space.Width(), math.Sqrt(variance)
	across := distuv.ChiSquared{K: float64(dim - 1), Src: l.Random}
	var wanted, drawn float64
	for i := 0; i < len(column); i += width {
		wanted += column[i]*column[i] + float64(dim)*variance
		along := column[i] + deviation*l.Random.NormFloat64()
		if column[i] = along * along; dim > 1 {
			column[i] += variance * across.Rand()
		}
		drawn += column[i]
	}
	for i := 0; i < len(column) && drawn > 0; i += width {
		column[i] = math.Sqrt(column[i] * wanted / drawn)
	}
}
