package limit

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/samples"
)

// witnesses are a few predictions and a few tracers that are the same in every run of a solver. They stand in its table
// beside the means, so the changes from run to run estimate their errors too. They neither steer it nor spend its
// budget.
type witnesses struct {
	*setting
	x      []float64
	starts []float64
	// A tracer's column is its place along a standard normal vector, which is as long as the rows.
	along []float64
}

// witnessColumns come before the table's last: the predictions, and then the tracers.
const witnessColumns = 2 * policy.Witnesses

// witnessed returns the two kinds of column in a row of the table.
func witnessed(row []float64) (predictions, tracers []float64) {
	own := row[len(row)-1-witnessColumns : len(row)-1]
	return own[:policy.Witnesses], own[policy.Witnesses:]
}

func (s *setting) newWitnesses() (*witnesses, error) {
	stream, err := samples.NewStream(s.model.Data, 0, samples.Training)
	if err != nil {
		return nil, err
	}
	w := &witnesses{setting: s, starts: s.scatter(policy.Witnesses).Rows}
	w.x, _ = stream.Rows(0, policy.Witnesses)
	random := rand.New(rand.NewPCG(5, 6))
	for range w.starts {
		w.along = append(w.along, random.NormFloat64())
	}
	return w, nil
}

// unbilled does some work that the job's budget does not see.
func unbilled(job *work.Job, task func()) {
	spent, allowed := job.Spent, job.Allowed
	job.Allowed = math.Inf(1)
	task()
	job.Spent, job.Allowed = spent, allowed
}

// columns returns the predictions of a law, and NaN for what is not known.
func (w *witnesses) columns(job *work.Job, law field.Nodes) []float64 {
	columns := slices.Repeat([]float64{math.NaN()}, witnessColumns)
	if w != nil {
		unbilled(job, func() {
			copy(columns, field.NewRoughPredictor(w.space, w.unit, w.delicate(), law).Predict(job, w.x))
		})
	}
	return columns
}

// trace fills in the tracers' columns, unless the path would have to move all its nodes again for that.
func (w *witnesses) trace(job *work.Job, path *transport.Path, stops []float64, table [][]float64) {
	if w == nil || path.Forgetful {
		return
	}
	unbilled(job, func() {
		path.Follow(job, slices.Clone(w.starts), stops, func(i int, rows []float64) {
			_, tracers := witnessed(table[i])
			copy(tracers, w.places(rows))
		})
	})
}

// places returns the tracers' columns.
func (w *witnesses) places(rows []float64) []float64 {
	places, width := make([]float64, policy.Witnesses), w.space.Width()
	for k := range places {
		at := k * width % len(rows) // there may be fewer given particles
		places[k] = floats.Dot(rows[at:][:width], w.along[at:][:width])
	}
	return places
}

// judge sets a point's errors in the predictions and the tracers, from a row of the table and its errors. Where the
// witnesses cannot tell, or the means are right to less than a prediction can show, that of the means stands for them.
func (p *problem) judge(point *Point, values, errs []float64) {
	w := p.witnesses
	orMeans := func(withMargin float64) float64 {
		own := withMargin / policy.RandomMargin
		switch {
		case !(own < math.Inf(1)) || point.MeanError <= policy.PredictionError:
			return point.MeanError
		case p.sketching || p.hasWildTails(): // the witnesses saw no second run, or not the far tails
			return max(own, point.MeanError)
		}
		return own
	}
	predictions, tracers := witnessed(errs)
	point.PredictionError = orMeans(floats.Norm(predictions, 2) / math.Sqrt(policy.Witnesses))
	point.TracerError = orMeans(meanLength(tracers))
	if w.space.Blocks != nil && w.model.Data.Symmetry().Approximate {
		_, ends := witnessed(values)
		moved := meanLength(floats.SubTo(make([]float64, len(ends)), ends, w.places(w.starts)))
		if !math.IsNaN(moved) {
			point.TracerError += policy.CubeTurn * moved / float64(w.space.BlockDim(0))
		}
	}
}

// meanLength is that of some vectors, from their products with standard normal ones.
func meanLength(products []float64) float64 {
	return math.Sqrt(math.Pi/2) * floats.Norm(products, 1) / float64(len(products))
}
