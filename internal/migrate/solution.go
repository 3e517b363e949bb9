package migrate

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// A stored limit is a header, a gob, and the SHA-256 of both. Gob matches fields by name, so the types below can stand
// for those that are private to package limit.
const solutionHeader2, solutionHeader3 = "meanfield limit 3\n", "meanfield limit 4\n"

// solutionOf is a stored limit, given the shapes of its points and its runs.
type solutionOf[Point, Run any] struct {
	Solver            string
	Converged         bool
	Points            []Point
	MeanNames         []string // of each point's Means, in format 2
	LeastRisk         []float64
	Model             model.Model
	Tolerance, Effort float64
	Run, Quick        *Run
}

// The shapes of format 2.
type (
	limitPoint2 struct {
		T, Risk, RiskError, PredictionError, TracerError float64
		Means, MeanErrors, DataMeans, DataMeanErrors     []float64
	}
	limitRun2 struct {
		Spec                  fieldSpec
		Sampled               bool
		Path, CoarsePath      *limitPath
		Ends, CoarseEnds      []float64 // only with noise
		Scattered, GridPoints int
		Fitted                [][]float64
		Spent                 float64
	}
)

// The shapes of format 3.
type (
	limitPoint3 struct {
		T, PredictionError, TracerError, WorstTracerError float64
		Names                                             []string
		Values                                            []limit.Estimate
	}
	limitRun3 struct {
		Field   storedField
		Sampled bool
		Nodes   struct {
			Kind string
			Size int
		}
		HeatByHalves bool
		Passes       []limitPass
		Fitted       [][]float64
		Spent        float64
	}
	limitPass struct {
		Path   *limitPath
		Ends   []float64
		Weight float64
	}
	storedField struct{ spec fieldSpec }
)

// The shapes that both formats share.
type (
	limitPath struct {
		Legs []struct {
			Step struct {
				Scheme   struct{ Order, Stages int }
				From, To float64
			}
			Opening []float64
			Stages  [][]float64
			Reach   float64
		}
		Start     struct{ Rows, Weights []float64 }
		Forgetful bool
		RowCost   float64
	}
	// fieldSpec has the fields of every kind of field. Format 3 reads those of one kind.
	fieldSpec struct {
		Space, Labels struct {
			Dim         int
			Coordinates []int
			Frame       [][]float64
			Blocks      [][]int
		}
		Table *struct {
			Dim, Averaged         int
			X, Shares, Y, Weights []float64
			Noise                 float64
		}
		Classes []struct {
			Deviations, Labels   []float64
			Square, Error, Noise float64
			Order                int
			Teachers             []struct {
				Ridge struct{ Constant, Linear, Abs, Erf, Rate float64 }
				W     []float64
			}
		}
		Precise, Closed, Fixed      bool
		Order, Particles, PairOrder int
		Bias                        float64
	}
)

// Solution converts a limit that format 2 stored. Format 1 stored none.
func (converter) Solution(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte(solutionHeader2)) {
		return data, nil
	}
	end := len(data) - sha256.Size
	if end < len(solutionHeader2) || sha256.Sum256(data[:end]) != [sha256.Size]byte(data[end:]) {
		return nil, limit.ErrFormat
	}
	var old solutionOf[limitPoint2, limitRun2]
	if err := gob.NewDecoder(bytes.NewReader(data[len(solutionHeader2):end])).Decode(&old); err != nil {
		return nil, fmt.Errorf("%w: %w", limit.ErrFormat, err)
	}
	converted := solutionOf[limitPoint3, limitRun3]{
		Solver: old.Solver, Converged: old.Converged, LeastRisk: old.LeastRisk, Model: old.Model,
		Tolerance: old.Tolerance, Effort: old.Effort, Run: old.Run.convert(), Quick: old.Quick.convert(),
	}
	names := append([]string{"risk"}, old.MeanNames...)
	for _, mean := range old.Model.DataMeans {
		names = append(names, mean.Name)
	}
	for _, point := range old.Points {
		converted.Points = append(converted.Points, point.convert(names))
	}
	buffer := bytes.NewBufferString(solutionHeader3)
	err := gob.NewEncoder(buffer).Encode(converted)
	sum := sha256.Sum256(buffer.Bytes())
	return append(buffer.Bytes(), sum[:]...), err
}

// convert gives each finite value its name. The names are those of the risk, the Means and the DataMeans, in order.
func (p limitPoint2) convert(names []string) limitPoint3 {
	point := limitPoint3{T: p.T, PredictionError: p.PredictionError, TracerError: p.TracerError}
	point.WorstTracerError = p.TracerError // the release had no other
	errs := slices.Concat([]float64{p.RiskError}, p.MeanErrors, p.DataMeanErrors)
	for j, value := range slices.Concat([]float64{p.Risk}, p.Means, p.DataMeans) {
		if math.Abs(value) < math.Inf(1) {
			point.Names = append(point.Names, names[j])
			point.Values = append(point.Values, limit.Estimate{Value: value, Error: errs[j]})
		}
	}
	return point
}

func (r *limitRun2) convert() *limitRun3 {
	if r == nil {
		return nil
	}
	run := &limitRun3{Field: storedField{r.Spec}, Sampled: r.Sampled, Fitted: r.Fitted, Spent: r.Spent}
	run.Passes, run.HeatByHalves = []limitPass{{r.Path, r.Ends, 1}}, true
	if r.CoarsePath != nil {
		const coarseWeight = -1. / 3
		run.Passes = []limitPass{{r.Path, r.Ends, 1 - coarseWeight}, {r.CoarsePath, r.CoarseEnds, coarseWeight}}
	}
	switch {
	case r.GridPoints > 0:
		run.Nodes.Kind, run.Nodes.Size = "grid", r.GridPoints
	case r.Scattered > 0:
		run.Nodes.Kind, run.Nodes.Size = "sample", r.Scattered
	default:
		run.Nodes.Kind, run.Nodes.Size = "quadrature", len(r.Path.Start.Weights)
	}
	if r.Ends == nil {
		for _, leg := range r.Path.Legs {
			run.Passes[0].Ends = append(run.Passes[0].Ends, leg.Step.To)
		}
	}
	return run
}

// MarshalBinary writes the field's kind, a newline, and the gob of its fields.
func (f storedField) MarshalBinary() ([]byte, error) {
	kind := "series"
	switch {
	case f.spec.Table != nil:
		kind = "sums"
	case f.spec.Closed:
		kind = "closed"
	case f.spec.Particles > 0:
		kind = "finite"
	}
	buffer := bytes.NewBufferString(kind + "\n")
	err := gob.NewEncoder(buffer).Encode(f.spec)
	return buffer.Bytes(), err
}
