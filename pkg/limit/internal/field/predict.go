package field

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// cosines makes quadrature rules for the cosine between x and w in each block.
type cosines struct {
	dims   []int // of the blocks
	kinked bool
	exact  int // the number of points of a Gauss rule that is exact for a polynomial unit, and otherwise 0
}

func newCosines(s Space, unit *Unit) *cosines {
	c := &cosines{kinked: len(unit.Kinks) > 0}
	if unit.Polynomial != nil {
		c.exact = max((len(unit.Polynomial)+1)/2, 2) // package quad has no rule of one point
	}
	for block := range s.Blocks {
		c.dims = append(c.dims, s.BlockDim(block))
	}
	return c
}

// rule has the given number of points in each block. Under a kinked unit each shift gives other points, so that the
// errors of many rules cancel.
func (c *cosines) rule(points, shift int) Nodes {
	product := certain
	for block, dim := range c.dims {
		if c.kinked {
			product = product.with(quad.EvenCosines(dim, points, quad.Golden(shift*(1+block*shift))))
		} else {
			product = product.with(quad.Cosines(dim, points))
		}
	}
	return product
}

// Predictor gives a law's prediction at any x.
type Predictor struct {
	space   Space
	unit    *Unit
	precise bool
	law     Nodes // unless the unit Averages, a signed coordinate takes the place of each block's norm
	// atCorners keeps the predictions at the corners of the coordinates that are read, if the space has Unread ones.
	atCorners sync.Map
}

// NewPredictor spreads each node over the directions within its blocks. Heavier nodes get more of them.
//
// The law's weights are multiplied by alpha. Above 1, that would magnify the errors of nodes that should cancel, so
// all then share their directions.
func NewPredictor(s Space, unit *Unit, precise bool, law Nodes, alpha float64) *Predictor {
	return newPredictor(s, unit, precise, law.Times(alpha), policy.PredictionTerms, alpha > 1)
}

// PredictorError is the typical error that a NewPredictor adds to that of its law: from rounding, and from its rules
// for the directions, which converge slowly over a kink.
func PredictorError(s Space, unit *Unit, precise bool, alpha float64) float64 {
	size := max(alpha, 1) * math.Sqrt(float64(s.Layout().A.Len()))
	rounding := policy.Rounding32 * size
	if precise {
		rounding = policy.LeastError * size
	}
	if s.Blocks != nil && len(unit.Kinks) > 0 && !unit.Averages(s) {
		return rounding + policy.PredictionError
	}
	return rounding
}

// NewQuickPredictor gives all nodes the same few directions. Its error is then nearly the same for two close laws, and
// cancels in the difference of their predictions.
func NewQuickPredictor(s Space, unit *Unit, precise bool, law Nodes) *Predictor {
	return newPredictor(s, unit, precise, law, 0, true)
}

func newPredictor(s Space, unit *Unit, precise bool, law Nodes, terms float64, shared bool) *Predictor {
	p := &Predictor{space: s, unit: unit, precise: precise, law: law}
	if s.Blocks == nil || unit.Averages(s) {
		return p
	}
	// The error of n points goes as weight/n², and the sum of its squares is least if n goes as this power.
	const power = 0.4
	var total float64
	for _, weight := range law.Weights {
		total += math.Pow(math.Abs(weight), power)
	}
	rules, width := newCosines(s, unit), s.Width()
	p.law = Nodes{}
	for i, weight := range law.Weights {
		share, shift := math.Pow(math.Abs(weight), power)/total, i
		if shared {
			share, shift = 1/float64(len(law.Weights)), 0
		}
		rule := rules.rule(rules.points(terms*share), shift)
		for k, share := range rule.Weights {
			p.law.Rows = append(p.law.Rows, law.Rows[i*width:][:width]...)
			p.law.Weights = append(p.law.Weights, weight*share)
			norms := p.law.Rows[len(p.law.Rows)-len(s.Blocks):]
			for j := range norms {
				norms[j] *= rule.Rows[k*len(norms)+j]
			}
		}
	}
	return p
}

// points is the size of a rule in each block, for about so many points in all.
func (c *cosines) points(all float64) int {
	levels := policy.SmoothCosines
	if c.kinked {
		levels = policy.KinkedCosines
	}
	each := math.Pow(all, 1/float64(len(c.dims)))
	points := policy.SmoothCosines.First
	for float64(points)*math.Sqrt2 < each && 2*points <= levels.Most {
		points *= 2
	}
	return min(points, cmp.Or(c.exact, points))
}

// Predict returns the law's mean of σ* at each x, which has all its coordinates.
func (p *Predictor) Predict(job *work.Job, x []float64) []float64 {
	dim := p.space.Dim
	predictions := make([]float64, 0, len(x)/dim*p.space.Layout().A.Len())
	for chunk := range slices.Chunk(x, dim*ChunkRows(dim)) {
		if p.space.Unread != nil && !slices.ContainsFunc(chunk, func(x float64) bool { return x*x != 1 }) {
			predictions = append(predictions, p.predictCorners(job, chunk)...)
		} else {
			predictions = append(predictions, p.predictChunk(job, chunk)...)
		}
	}
	return predictions
}

// predictCorners averages the nodes over the signs of the unread coordinates, as their field did. Off the corners the
// nodes serve as they are, with a larger sampling error.
func (p *Predictor) predictCorners(job *work.Job, x []float64) []float64 {
	s := p.space
	block := s.block()
	table := &Table{Dim: block.Layout().W.Len()}
	if p.unit.Averages(block) {
		table.Averaged = len(s.Unread)
	}
	var keys, missing []string
	listed := map[string]bool{}
	for corner := range slices.Chunk(x, s.Dim) {
		signs := make([]byte, len(block.Coordinates))
		for j, c := range block.Coordinates {
			signs[j] = byte(1 + corner[c])
		}
		key := string(signs)
		keys = append(keys, key)
		if _, known := p.atCorners.Load(key); known || listed[key] {
			continue
		}
		listed[key], missing = true, append(missing, key)
		for _, c := range block.Coordinates {
			table.X = append(table.X, corner[c])
		}
		table.X = append(table.X, math.Sqrt(float64(len(s.Unread))))
	}
	predictions := make([]float64, len(keys))
	if missing != nil {
		values := newSignSums(job, s, table, p.unit, p.precise).predict(job, p.law)
		if job.Err() != nil {
			return predictions
		}
		for k, key := range missing {
			p.atCorners.Store(key, values[k])
		}
	}
	for k, key := range keys {
		value, _ := p.atCorners.Load(key)
		predictions[k] = value.(float64)
	}
	return predictions
}

// ChunkRows is how many rows of a width are handled at once, so that their copies take little room.
func ChunkRows(width int) int { return max(policy.ChunkNumbers/width, policy.Nodes.First) }

func (p *Predictor) predictChunk(job *work.Job, x []float64) []float64 {
	s := p.space
	n, dim := len(x)/s.Dim, s.Layout().W.Len()
	reduced := make([]float64, n*dim)
	job.Split(n, rowGrain, copyCost*float64(len(x)), func(from, to int) {
		direction := make([]float64, s.Dim)
		for i := from; i < to; i++ {
			s.reduce(reduced[i*dim:][:dim], direction, x[i*s.Dim:][:s.Dim])
		}
	})
	points := &Table{Dim: dim, Outputs: s.Outputs, X: reduced}
	if p.unit.Averages(s) {
		points.Averaged = s.BlockDim(0)
	}
	return newPointSums(job, points, p.unit, p.precise).predict(job, p.law)
}
