package limit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Observable is a named function of the limit's law at one time. [Solve] evaluates it at every time in every run of
// the refinement, and estimates its error from how it changes between the runs.
//
// An observable is not held to the tolerance, and its work does not count against the budget. So asking for one
// changes no other result.
type Observable struct {
	Name string
	Of   func(*View) float64 // NaN if the value cannot be had
}

// Estimate is a computed value, with an estimate of how far it is from the true one.
type Estimate struct{ Value, Error float64 }

// View shows the limit's law at one time to an [Observable]. It is valid only during that call.
type View struct {
	setting    *setting
	job        *work.Job
	law        snapshot
	predictor  func() *field.Predictor
	directions func() []float64 // rows of d numbers, as from Space.Reduce
}

// snapshot is the law at one time, as a run of a solver holds it.
type snapshot struct {
	nodes field.Nodes // those that drive the dynamics
	// smooth is the same law, for means over particles. A grid has a finer form for them.
	smooth field.Nodes
	// dense, if set, returns the law as many evenly spread points, for means with a kink or a step.
	dense func() field.Nodes
	// start returns the rows of smooth as they were at time 0. It is nil if the nodes do not follow particles.
	start func() []float64
}

// Predict returns ŷ(x) = α∫σ*(x;θ) dρ(θ) for each x, as [State.Predict] does.
func (v *View) Predict(x []float64) []float64 { return v.predictor().Predict(v.job, x) }

// Mean returns ∫f(θ) dρ(θ). A particle is a row in the model's Layout, which f must neither keep nor change.
func (v *View) Mean(f func(particle []float64) float64) float64 {
	return v.mean(v.law.smooth.Rows, func(particle, _ []float64) float64 { return f(particle) })
}

// MeanWithStart is Mean for a function that also reads where the particle was at time 0.
//
// It is NaN if the solver does not know that. A grid holds only a density. And at a positive temperature, reduced
// coordinates lose track of how w has turned within a block.
func (v *View) MeanWithStart(f func(particle, start []float64) float64) float64 {
	if v.law.start == nil || v.setting.diffuses() && v.setting.space.Blocks != nil {
		return math.NaN()
	}
	return v.mean(v.law.start(), f)
}

// mean averages f over the nodes and their starts. In reduced coordinates a node stands for all particles that differ
// from it in their direction within the blocks, so f is averaged over some random directions, more for a heavy node.
func (v *View) mean(starts []float64, f func(particle, start []float64) float64) (mean float64) {
	space, law, m := v.setting.space, v.law.smooth, v.setting.model
	width, particle, start := space.Width(), make([]float64, m.Width()), make([]float64, m.Width())
	next := 0
	for i := 0; i < len(law.Weights) && v.job.Err() == nil; i++ {
		weight, row, startRow := law.Weights[i], law.Rows[i*width:][:width], starts[i*width:][:width]
		if space.Blocks == nil {
			mean += weight * f(row, startRow)
			continue
		}
		directions := v.directions()
		count := 2 * int(math.Ceil(math.Abs(weight)*policy.ObservableDirections/2))
		for range count {
			direction := directions[next:][:space.Dim]
			space.Lift(v.job, particle, row, direction)
			space.Lift(v.job, start, startRow, direction)
			mean += weight / float64(count) * f(particle, start)
			next = (next + space.Dim) % len(directions)
		}
	}
	return mean
}

// randomDirections returns uniform directions within the blocks. They come in opposite pairs, so that an odd function
// averages to exactly 0.
func (s *setting) randomDirections(job *work.Job, seed uint64) []float64 {
	width, random := s.model.Width(), rand.New(rand.NewPCG(seed, 7))
	pairs := max(min(policy.ObservableDirections, policy.Record/width)/2, 1)
	rows := make([]float64, 2*pairs*width)
	for pair := range slices.Chunk(rows, 2*width) {
		for j := range width {
			pair[j] = random.NormFloat64()
			pair[width+j] = -pair[j]
		}
	}
	_, directions := s.space.Reduce(job, rows)
	return directions
}

// newView returns the view of a law.
func (s *setting) newView(job *work.Job, law snapshot, directions func() []float64) *View {
	predictor := sync.OnceValue(func() *field.Predictor {
		return field.NewPredictor(s.space, s.unit, s.needsFloat64(), law.nodes, s.model.Alpha())
	})
	return &View{setting: s, job: job, law: law, predictor: predictor, directions: directions}
}

// checkObservables makes sure that no two results will have the same name.
func (s *setting) checkObservables(observables []Observable) error {
	taken := slices.Concat([]string{riskName, sampleGapName}, meanNames(s.model.Means()), meanNames(s.model.DataMeans),
		testPredictions, testTracers)
	for _, o := range observables {
		if o.Name == "" || o.Of == nil || slices.Contains(taken, o.Name) {
			return fmt.Errorf("the observable %q needs a function, and a name that no other result has", o.Name)
		}
		taken = append(taken, o.Name)
	}
	return nil
}
