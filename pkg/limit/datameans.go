package limit

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// addDataMeans computes the model's means over the data at every time. A mean is exact on a table or on a law with few
// atoms. Otherwise it is the average over two independent samples, whose difference estimates the sampling error. The
// error of the limit itself is added to that.
func (s *Solution) addDataMeans(job *work.Job) error {
	formulas, err := s.model.CompileDataMeans()
	if err != nil || len(formulas) == 0 {
		return err
	}
	sets, err := s.dataSamples(job, formulas)
	if err != nil {
		return err
	}
	for i := range s.Points {
		point := &s.Points[i]
		var values [][]float64
		for _, predictions := range s.predictOn(job, i, sets) {
			values = append(values, sets[len(values)].means(formulas, predictions))
		}
		for j := range formulas {
			first, last := values[0][j], values[len(values)-1][j]
			mean, law := (first+last)/2, max(point.RiskError, point.MeanError, policy.PredictionError)
			estimate := policy.RandomMargin*math.Abs(first-last) + policy.GeometricMargin*law*max(1, math.Abs(mean))
			if math.Abs(mean) < math.Inf(1) {
				point.Values[s.model.DataMeans[j].Name] = Estimate{mean, estimate}
			}
		}
	}
	return job.Err()
}

// dataSample is a table whose columns are the given coordinates of x. All other coordinates are 0.
type dataSample struct {
	*field.Table
	dim     int
	columns []int
}

// dataSamples returns one or two samples in reduced coordinates. They keep each coordinate of x that the formulas or
// the prediction depend on. Of a block only the norm matters, so it is put on the block's first coordinate.
func (s *Solution) dataSamples(job *work.Job, formulas []*formula.Formula) (sets []dataSample, err error) {
	law := s.model.Data
	kept := slices.Clone(s.space.Coordinates)
	for _, f := range formulas {
		for _, variable := range f.Uses() {
			if variable >= model.VariableX {
				kept = append(kept, variable-model.VariableX)
			}
		}
	}
	space := field.SpaceOf(law.Dim, law.Symmetry().Keeping(kept))
	generator, err := field.NewGenerator(law, space)
	if err != nil {
		return nil, err
	}
	size, draws := policy.MostDataSamples, uint64(2)
	for size > policy.LeastDataSamples && float64(size*len(s.Points))*s.Costs().Predict > s.sideBudget() {
		size /= 2
	}
	if atoms := law.Distribution().Atoms(space.Signed()); law.IsTable() || atoms <= float64(2*size) {
		size, draws = int(atoms), 1
	}
	for seed := range draws {
		table, err := generator.Samples(job, field.Sizes{Samples: size, Seed: seed})
		if err != nil {
			return nil, err
		}
		sets = append(sets, dataSample{table, law.Dim, space.Columns()})
	}
	return sets, nil
}

// predictOn returns ŷ at the i-th time on each sample.
func (s *Solution) predictOn(job *work.Job, i int, sets []dataSample) (predictions [][]float64) {
	if fitted := s.Fitted(i); fitted != nil {
		return [][]float64{fitted}
	}
	predictor := s.stateAt(job, s.times[i]).predictor()
	for _, p := range sets {
		var own []float64
		for points := range slices.Chunk(p.X, p.Dim*field.ChunkRows(p.dim)) {
			x := make([]float64, len(points)/p.Dim*p.dim)
			for at, value := range points {
				x[at/p.Dim*p.dim+p.columns[at%p.Dim]] = value
			}
			own = append(own, predictor.Predict(job, x)...)
		}
		predictions = append(predictions, own)
	}
	return predictions
}

// means averages the formulas over the samples, and over the noise on their labels.
func (p dataSample) means(formulas []*formula.Formula, predictions []float64) []float64 {
	const noisePoints = 16 // enough for a smooth formula; one with a kink is right to about 10⁻³
	sums, variables := make([]float64, len(formulas)), make([]float64, model.VariableX+p.dim)
	noise := quad.Rule{X: []float64{0}, W: []float64{1}}
	if p.Noise != 0 {
		normal := quad.Normal()
		noise = normal.Gauss(normal.Lo, normal.Hi, noisePoints)
	}
	for k, y := range p.Y {
		variables[model.VariablePrediction] = predictions[k]
		for j, c := range p.columns {
			variables[model.VariableX+c] = p.X[k*p.Dim+j]
		}
		for i, g := range noise.X {
			variables[model.VariableY] = y + p.Noise*g
			for j, f := range formulas {
				sums[j] += p.Weight(k) * noise.W[i] * f.At(variables)
			}
		}
	}
	return sums
}
