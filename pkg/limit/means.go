package limit

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// means evaluates the model's means over particles, which are formulas in a, b and w.
type means struct {
	space field.Space
	seed  uint64
	list  []mean
	// inTurn gives neighbouring nodes consecutive directions, which spread more evenly than random ones. That is for
	// the points of a grid: quasi-random nodes would be correlated with their directions.
	inTurn bool
}

// mean is one of them.
//
// In reduced coordinates a node keeps only the norm of w on a block, and stands for all directions within that block. A
// formula that reads a coordinate there, such as w2^4, is therefore averaged over some of those directions.
type mean struct {
	value       func(variables []float64) float64
	name        string
	uses        []int     // the variables that it reads
	kinked      bool      // it may bend or jump
	crosses     bool      // it is ‖w‖ on a line, whose kink at 0 hides nothing from a sample
	coordinates []int     // those of w that it reads
	norms       []int     // for each, the column of its block's norm, or 0 if it lies in no block
	directions  []float64 // unit vectors, each given at those coordinates only; nil if it needs none
}

// rough reports whether a rule for smooth functions of the nodes is of no use for the mean.
func (m *mean) rough() bool { return m.kinked || m.crosses || m.directions != nil }

// meanGrain is how many nodes share a random number generator.
const meanGrain = 256

// newMeans compiles the means. The seed decides their directions.
func (s *setting) newMeans(seed uint64) *means {
	formulas, _ := s.model.CompileMeans()                    // the model is valid
	variableW := model.VariableRow + s.space.Layout().W.From // the formula's index of w1
	all := &means{space: s.space, seed: seed}
	for j, f := range formulas {
		m := mean{value: f.At, name: s.model.Means()[j].Name, uses: f.Uses(), kinked: len(f.Kinks()) > 0}
		for _, variable := range f.Uses() {
			if variable >= variableW {
				m.coordinates = append(m.coordinates, variable-variableW)
				m.norms = append(m.norms, s.space.NormColumn(variable-variableW))
			}
		}
		// The mean of a bare coordinate needs no directions, since they average to 0.
		_, alone := f.Variable()
		if !alone && slices.ContainsFunc(m.norms, func(column int) bool { return column > 0 }) {
			count := policy.MeanDirections
			for count*len(m.coordinates) > policy.Record {
				count /= 2
			}
			m.directions = s.space.RandomDirections(m.coordinates, count, seed)
		}
		all.list = append(all.list, m)
	}
	return all
}

// moves reports whether training changes a variable of a mean over particles.
func moves(m *model.Model, variable int) bool {
	if variable < model.VariableRow {
		return m.Train.W && m.Sphere == 0
	}
	return m.Rate(variable-model.VariableRow) > 0
}

// shifted returns the means of how much each formula may change if every particle is off by a distance.
func (all *means) shifted(of *model.Model, distance float64) *means {
	shifts := &means{space: all.space, seed: all.seed, list: slices.Clone(all.list)}
	for j, m := range all.list {
		shifts.list[j].value = func(variables []float64) (change float64) {
			for _, variable := range m.uses {
				step := distance
				if variable == model.VariableNorm2 {
					step *= 2*variables[model.VariableNorm] + distance
				}
				if moves(of, variable) {
					change += shift(m.value, variables, variable, step)
				}
			}
			return change
		}
	}
	return shifts
}

// rough returns the means for which a grid's own points are too few: those with a kink, or with directions.
func (all *means) rough() *means {
	some := &means{space: all.space, seed: all.seed, inTurn: true}
	for _, m := range all.list {
		if m.rough() {
			some.list = append(some.list, m)
		}
	}
	return some
}

// of returns the means over a law, by name.
func (all *means) of(job *work.Job, law field.Nodes) map[string]float64 {
	space, n := all.space, len(law.Weights)
	width, terms := space.Width(), n*len(all.list)
	for _, m := range all.list {
		terms += len(m.directions)
	}
	variableW := model.VariableRow + space.Layout().W.From
	cost := policy.MeanCost*float64(terms) + work.Nanosecond*float64(len(law.Rows))
	sums := job.Sum(len(all.list), n, meanGrain, cost, func(sums []float64, from, to int) {
		variables := make([]float64, variableW+space.Dim)
		random := rand.New(rand.NewPCG(all.seed, uint64(from)))
		offset := random.IntN(policy.MeanDirections/meanGrain) * meanGrain
		for i := from; i < to; i++ {
			turn := offset + i
			if !all.inTurn {
				turn = random.IntN(policy.MeanDirections)
			}
			row := law.Rows[i*width:][:width]
			norm := space.Norm(row)
			variables[model.VariableNorm], variables[model.VariableNorm2] = norm, norm*norm
			copy(variables[model.VariableRow:variableW], row)
			for j := range all.list {
				sums[j] += law.Weights[i] * all.list[j].at(space, variables, row, law.Weights[i], turn)
			}
		}
	})
	byName := map[string]float64{}
	for j, m := range all.list {
		byName[m.name] = sums[j]
	}
	return byName
}

// at is the mean's value at a node. The heavier the node, the more of the directions it uses. The turn picks them.
func (m *mean) at(space field.Space, variables, row []float64, weight float64, turn int) (value float64) {
	w := variables[model.VariableRow+space.Layout().W.From:]
	if m.directions == nil {
		for _, c := range m.coordinates {
			w[c] = space.Component(row, c)
		}
		return m.value(variables)
	}
	// Consecutive Sobol points spread evenly only if their number is a power of two, and their first index a multiple
	// of it.
	all, count := len(m.directions)/len(m.coordinates), 2
	for count < all && float64(count) < math.Abs(weight)*float64(all) {
		count *= 2
	}
	first := count * (turn % (all / count))
	for direction := range slices.Chunk(m.directions[first*len(m.coordinates):][:count*len(m.coordinates)],
		len(m.coordinates)) {
		for j, c := range m.coordinates {
			w[c] = space.Component(row, c) + row[m.norms[j]]*direction[j]
		}
		value += m.value(variables) / float64(count)
	}
	return value
}
