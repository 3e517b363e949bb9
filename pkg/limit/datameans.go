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

// addDataMeans computes the model's means over the data at every time. A mean is a sum over all rows of a table, or
// over all atoms of a law that has few, and otherwise over replicates. To their sampling error is added how much the
// formula changes when the predictions are off by their own error.
func (s *Solution) addDataMeans(job *work.Job) error {
	formulas, err := s.model.CompileDataMeans()
	if err != nil || len(formulas) == 0 {
		return err
	}
	sets, err := s.dataSamples(job, formulas)
	if err != nil {
		return err
	}
	for i, point := range s.Points {
		predictions := s.predictOn(job, i, sets)
		for j, f := range formulas {
			values := make([]float64, len(sets))
			for r, set := range sets {
				values[r] = set.mean(f.At, predictions[r])
			}
			e := ofReplicates(values)
			if len(sets) > 1 && len(f.Kinks()) > 0 {
				e.Error += unseen(e.Value, len(sets)*sets[0].Len()*sets[0].fineness)
			}
			e.Error += sets[0].solverError(f, predictions[0], policy.ShiftMargin*point.PredictionError)
			e.Error += policy.LeastError * max(1, math.Abs(e.Value))
			if math.Abs(e.Value)+e.Error < math.Inf(1) {
				point.Values[s.model.DataMeans[j].Name] = e
			}
		}
	}
	return job.Err()
}

// usesAmong lists the variables of a span that a formula reads.
func usesAmong(f *formula.Formula, span model.Span) []int {
	return slices.DeleteFunc(slices.Clone(f.Uses()), func(variable int) bool { return !span.Contains(variable) })
}

// dataSample is a table whose columns are the given coordinates of x. All other coordinates are 0.
type dataSample struct {
	*field.Table
	model    *model.Model
	columns  []int
	seed     uint64
	fineness int // of the grid for the noise on each label; above 1 where the law has few atoms
}

// dataSamples returns all atoms, or the replicates, in reduced coordinates. They keep each coordinate of x that the
// formulas or the prediction depend on. Of a block only the norm matters, so it is put on the block's first coordinate.
func (s *Solution) dataSamples(job *work.Job, formulas []*formula.Formula) (sets []dataSample, err error) {
	law := s.model.Data
	kept := slices.Clone(s.space.Coordinates)
	_, _, x := s.model.DataVariables()
	for _, f := range formulas {
		for _, variable := range usesAmong(f, x) {
			kept = append(kept, variable-x.From)
		}
	}
	space := field.SpaceOf(law, law.Symmetry().Keeping(kept))
	generator, err := field.NewGenerator(law, space)
	if err != nil {
		return nil, err
	}
	cost := policy.Replicates * s.Costs().Predict
	size, draws, fineness := policy.MostDataSamples, uint64(policy.Replicates), 1
	for size > policy.LeastDataSamples && float64(size*len(s.Points))*cost > policy.DataMeanShare*s.budget() {
		size /= 2
	}
	if atoms := law.Distribution().Atoms(space.Signed()); law.IsTable() || atoms <= float64(policy.Replicates*size) {
		if law.LabelNoise() == 0 {
			draws = 1
		} else { // the replicates differ in their noise, of which they take as many values as a sample would
			fineness = max(size/int(atoms), 1)
		}
		size = int(atoms)
	}
	for seed := range draws {
		table, err := generator.Samples(job, field.Sizes{Samples: size, Seed: seed, Wide: true})
		if err != nil {
			return nil, err
		}
		sets = append(sets, dataSample{table, s.model, space.Columns(), seed, fineness})
	}
	return sets, nil
}

// predictOn returns ŷ at the i-th time on each sample.
func (s *Solution) predictOn(job *work.Job, i int, sets []dataSample) (predictions [][]float64) {
	if fitted := s.Fitted(i); fitted != nil {
		return slices.Repeat([][]float64{fitted}, len(sets))
	}
	predictor, dim := s.stateAt(job, s.times[i]).predictor(), s.model.Data.Dim
	for _, p := range sets {
		var own []float64
		for points := range slices.Chunk(p.X, p.Dim*field.ChunkRows(dim)) {
			x := make([]float64, len(points)/p.Dim*dim)
			for at, value := range points {
				x[at/p.Dim*dim+p.columns[at%p.Dim]] = value
			}
			own = append(own, predictor.Predict(job, x)...)
		}
		predictions = append(predictions, own)
	}
	return predictions
}

// solverError bounds the change in a formula's mean if the predictions are off by a root mean square error.
func (p dataSample) solverError(f *formula.Formula, predictions []float64, by float64) float64 {
	_, prediction, _ := p.model.DataVariables()
	read := usesAmong(f, prediction)
	change := func(variables []float64) (norm float64) {
		for _, variable := range read {
			norm = math.Hypot(norm, shift(f.At, variables, variable, by))
		}
		return norm
	}
	// A step changes only near its edge, where a prediction that is off to either side may cross it.
	if len(f.Arguments("sign")) > 0 {
		return 2 * p.mean(change, predictions)
	}
	// By Cauchy–Schwarz this holds even if the predictions are worst where the formula is steepest.
	return math.Sqrt(p.mean(func(variables []float64) float64 { return math.Pow(change(variables), 2) }, predictions))
}

// mean averages a function over the samples, and over the noise on their labels.
//
// The noise takes the trapezoid rule on a grid that is shifted at random for each sample. That is exact to rounding for
// a smooth function. For any other it has no bias, so its error shows between the replicates.
func (p dataSample) mean(f func([]float64) float64, predictions []float64) (sum float64) {
	const widestSpacing, reach = 0.75, 8
	spacing := widestSpacing / float64(p.fineness)
	y, prediction, x := p.model.DataVariables()
	variables, random := make([]float64, x.To), rand.New(rand.NewPCG(p.seed, drawsKey))
	for k := range p.Len() {
		copy(y.Of(variables), p.Of(p.Y, k))
		copy(prediction.Of(variables), p.Of(predictions, k))
		for j, c := range p.columns {
			variables[x.From+c] = p.X[k*p.Dim+j]
		}
		if p.Noise == 0 {
			sum += p.Weight(k) * f(variables)
			continue
		}
		for g := spacing*random.Float64() - reach; g < reach; g += spacing {
			variables[y.From] = p.Y[k] + p.Noise*g // noisy labels have one output
			sum += p.Weight(k) * spacing * math.Exp(-g*g/2) / math.Sqrt(2*math.Pi) * f(variables)
		}
	}
	return sum
}
