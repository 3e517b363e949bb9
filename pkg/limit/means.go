package limit

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// means takes the model's means over the particles of a law.
type means struct {
	space field.Space
	seed  uint64
	list  []mean
}

// mean is one of them. Where it reads w within a block, it averages over the directions there.
type mean struct {
	*formula.Formula
	name        string
	coordinates []int     // of w, that it reads
	norms       []int     // for each, the column of its block's norm, or 0 if it lies in no block
	bearings    []float64 // at those coordinates; nil if it needs none
}

const (
	variableW = model.VariableRow + model.ColumnW
	// meanGrain is how many nodes share a generator.
	meanGrain = 256
)

// newMeans draws other bearings for each seed, so that their error shows in the changes from run to run.
func (s *setting) newMeans(seed uint64) *means {
	formulas, _ := s.model.CompileMeans() // the model is valid
	all := &means{space: s.space, seed: seed}
	for j, f := range formulas {
		m := mean{Formula: f, name: s.model.Means()[j].Name}
		for _, variable := range f.Uses() {
			if variable >= variableW {
				m.coordinates = append(m.coordinates, variable-variableW)
				m.norms = append(m.norms, s.space.NormColumn(variable-variableW))
			}
		}
		// A coordinate alone is linear in the bearing, whose mean is 0.
		_, alone := f.Variable()
		if !alone && slices.ContainsFunc(m.norms, func(column int) bool { return column > 0 }) {
			count := policy.MeanBearings
			for count*len(m.coordinates) > policy.Record {
				count /= 2
			}
			m.bearings = s.space.Bearings(m.coordinates, count, seed)
		}
		all.list = append(all.list, m)
	}
	return all
}

// of returns the means over a law, by name.
func (all *means) of(job *work.Job, law field.Nodes) map[string]float64 {
	space, n := all.space, len(law.Weights)
	width, terms := space.Width(), n*len(all.list)
	for _, m := range all.list {
		terms += len(m.bearings)
	}
	cost := policy.MeanCost*float64(terms) + work.Nanosecond*float64(len(law.Rows))
	sums := job.Sum(len(all.list), n, meanGrain, cost, func(sums []float64, from, to int) {
		variables := make([]float64, variableW+space.Dim)
		random := rand.New(rand.NewPCG(all.seed, uint64(from)))
		for i := from; i < to; i++ {
			row := law.Rows[i*width:][:width]
			norm := space.Norm(row)
			variables[model.VariableNorm], variables[model.VariableNorm2] = norm, norm*norm
			copy(variables[model.VariableRow:variableW], row)
			for j := range all.list {
				sums[j] += law.Weights[i] * all.list[j].at(space, variables, row, law.Weights[i], random)
			}
		}
	})
	byName := map[string]float64{}
	for j, m := range all.list {
		byName[m.name] = sums[j]
	}
	return byName
}

// at is the mean's value at a node, which gets a share of the bearings in proportion to its weight.
func (m *mean) at(space field.Space, variables, row []float64, weight float64, random *rand.Rand) (value float64) {
	if m.bearings == nil {
		for _, c := range m.coordinates {
			variables[variableW+c] = space.Component(row, c)
		}
		return m.At(variables)
	}
	// Only a run of quasi-random points that is aligned on a power of two spreads evenly.
	all, count := len(m.bearings)/len(m.coordinates), 2
	for count < all && float64(count) < math.Abs(weight)*float64(all) {
		count *= 2
	}
	first := count * random.IntN(all/count)
	for bearing := range slices.Chunk(m.bearings[first*len(m.coordinates):][:count*len(m.coordinates)],
		len(m.coordinates)) {
		for j, c := range m.coordinates {
			variables[variableW+c] = space.Component(row, c) + row[m.norms[j]]*bearing[j]
		}
		value += m.At(variables) / float64(count)
	}
	return value
}
