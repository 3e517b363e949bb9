package field

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Table holds labelled samples in the reduced coordinates of a Space.
//
// A row keeps only the norm of w on a block, and stands for all its directions there. So a sample becomes several
// points, one for each cosine between x and w in the block, and its prediction is their weighted mean.
type Table struct {
	Dim     int
	Outputs int       // the labels of a sample; 0 means 1
	X       []float64 // the points, sample by sample
	Shares  []float64 // of each point in its sample; nil if each sample is one point
	Y       []float64
	Weights []float64 // of the samples; nil if equal
	Noise   float64   // the deviation of further noise on the labels
	// Averaged, if set, is the dimension of the one block. A sample is then one point, which keeps its norm there.
	Averaged int
	// Missed bounds the error of a risk from narrow features of the target that lie between the points.
	Missed float64
}

// TableOf holds whole samples of a law, with equal weights.
func TableOf(law samples.Law, x, y []float64) *Table {
	return &Table{Dim: law.Dim, Outputs: law.Outputs, X: x, Y: y}
}

// Layout is that of the particles that the points are for.
func (t *Table) Layout() model.Layout { return model.NewLayout(t.outputs(), t.Dim) }

func (t *Table) outputs() int { return max(t.Outputs, 1) }

// Len is the number of samples.
func (t *Table) Len() int { return len(t.Y) / t.outputs() }

// Of returns a sample's part of a list with a number for each output, such as Y.
func (t *Table) Of(list []float64, sample int) []float64 {
	return list[sample*t.outputs():][:t.outputs()]
}

// Weight is the probability of a sample.
func (t *Table) Weight(sample int) float64 {
	if t.Weights == nil {
		return float64(t.outputs()) / float64(len(t.Y))
	}
	return t.Weights[sample]
}

// sums is the Field that averages over a Table.
type sums struct {
	table      *Table
	loss       model.Loss
	points     pointSums
	spread     int // points to a sample
	properties Properties
}

// Build implements Spec.
func (s SumsSpec) Build(job *work.Job, unit *Unit, loss model.Loss) Field {
	table := s.Table
	f := &sums{table: table, loss: loss, spread: len(table.X) / table.Dim / table.Len()}
	if s.Space.Unread != nil {
		f.points = newSignSums(job, s.Space, table, unit, s.Precise)
	} else {
		f.points = newPointSums(job, table, unit, s.Precise)
	}
	f.properties = Properties{Discontinuous: unit.Kinked() && table.Averaged == 0, Rounding: policy.Rounding32}
	if s.Precise {
		f.properties.Rounding = policy.Rounding64
	}
	return f
}

// AnyBias implements Field.
func (f *sums) AnyBias() Field { return f }

// Properties implements Field.
func (f *sums) Properties() Properties { return f.properties }

// Cost implements Field.
func (f *sums) Cost(n int) float64 { return f.points.cost(n) }

// predict returns ŷ at each sample.
func (f *sums) predict(job *work.Job, law Nodes) []float64 {
	atPoints := f.points.predict(job, law)
	if f.table.Shares == nil {
		return atPoints
	}
	job.Spent += scalarCost * float64(len(atPoints))
	predictions := make([]float64, len(f.table.Y))
	for k := range predictions {
		predictions[k] = floats.Dot(atPoints[k*f.spread:][:f.spread], f.table.Shares[k*f.spread:][:f.spread])
	}
	return predictions
}

// Residual implements Field. It has an entry for each sample and output, which is multiplied by the sample's weight.
func (f *sums) Residual(job *work.Job, law Nodes) Residual {
	r := f.predict(job, law)
	job.Spent += f.residualCost()
	return f.table.Residual(f.loss, r)
}

// residualCost is that of turning the predictions into residuals.
func (f *sums) residualCost() float64 {
	if f.loss == model.CrossEntropy {
		return softmaxCost * float64(len(f.table.Y))
	}
	return copyCost * float64(len(f.table.Y))
}

// Residual turns the predictions at the samples into the Residual of a field that sums over them, in place.
func (t *Table) Residual(loss model.Loss, predictions []float64) Residual {
	for k := range t.Len() {
		own, weight := t.Of(predictions, k), t.Weight(k)
		loss.Residuals(own, t.Of(t.Y, k), own)
		for c := range own {
			own[c] *= weight
		}
	}
	return predictions
}

// Risk implements Field.
func (f *sums) Risk(job *work.Job, law Nodes) float64 {
	_, risk := f.Fitted(job, law)
	return risk
}

// Fitted implements Field.
func (f *sums) Fitted(job *work.Job, law Nodes) (predictions []float64, risk float64) {
	t := f.table
	predictions, risk = f.predict(job, law), t.Noise*t.Noise
	for k := range t.Len() {
		risk += t.Weight(k) * f.loss.Of(t.Of(t.Y, k), t.Of(predictions, k))
	}
	return predictions, risk
}

// Drift implements Field.
func (f *sums) Drift(job *work.Job, r Residual, rows, out []float64) {
	if f.table.Shares != nil {
		atPoints := slices.Clone(f.table.Shares)
		job.Spent += copyCost * float64(len(atPoints))
		for k, residual := range r {
			floats.Scale(residual, atPoints[k*f.spread:][:f.spread])
		}
		r = atPoints
	}
	f.points.gradient(job, r, rows, out)
}
