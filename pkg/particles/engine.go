package particles

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// Engine holds particles and moves them with the residuals that it is given. A [Shard] is an
// Engine for its own span; merging the answers of shards that tile 0 … N gives an Engine for all.
//
// The particles are a function of the Model and the committed residuals alone, whichever way
// those were split among calls and whatever was tried between them. So a lost shard is rebuilt
// anywhere from a Start and the residuals committed since.
//
// An Engine serves one call at a time. All but Exchange need it to be at a stop of the Model, or
// where Trainer.Advance left it.
type Engine interface {
	// Exchange first commits the steps whose residuals y − ŷ are in commit, one for each sample.
	// Then it tries the steps that follow, as if their residuals were guess, without committing
	// them, and overwrites out with what their samples gave. Either list may be empty.
	Exchange(ctx context.Context, commit, guess []float64, out *Outcome) error
	// Evaluate overwrites out with what held-out samples first … first+count−1 give.
	Evaluate(ctx context.Context, first, count int, out *Outcome) error
	// Summarise returns the moments and the histogram of ‖w‖.
	Summarise(ctx context.Context) (Summary, error)
	// Project returns one projected row for each particle of the span.
	Project(ctx context.Context, span Span, onto Projection) ([]float64, error)
	// Export returns the exact state of the span: Model.StateSize bytes a particle.
	Export(ctx context.Context, span Span) ([]byte, error)
	// Kernel names the code that computes, such as "avx512".
	Kernel() string
	// Close frees the particles.
	Close() error
}

// Outcome holds, for consecutive samples, the label y and Σᵢ σ*(x;θᵢ) over an Engine's particles.
// Shards agree on Labels, and their Sums merge.
type Outcome struct {
	Labels []float64
	Sums   []Sum
	// Feedback is empty, or has for each sample l and each later sample k about what sum k gains
	// for each unit of residual l, times 2³². It only speeds the search for the residuals.
	Feedback []int64
}

func (o *Outcome) reset(samples int) {
	if len(o.Sums) != samples { // or another core that reads the Outcome would lose its copy
		o.Labels, o.Sums = resized(o.Labels, samples), resized(o.Sums, samples)
	}
	clear(o.Sums)
}

// Residual is y − ŷ for sample k, if the Outcome covers all n particles.
func (o *Outcome) Residual(k, n int) float64 { return o.Labels[k] - o.Sums[k].Value()/float64(n) }

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Start is where an Engine begins: at step 0 from Model.Init, or from what Export gave.
type Start struct {
	Step int64
	// State holds particle i at offset i·Model.StateSize. A shard reads only its own span,
	// once and in order. Nil means Model.Init.
	State io.ReaderAt
}

// ErrNotAtRest refuses a look at the particles between two stops.
var ErrNotAtRest = errors.New("the particles can be looked at only at a stop")

// CheckEvaluate reports why no engine can evaluate these held-out samples.
func CheckEvaluate(first, count int) error {
	const most = 1 << 21
	if first < 0 || first > math.MaxInt32 || count < 0 || count > most {
		return fmt.Errorf("cannot evaluate %d held-out samples from %d: the limit is %d at a time", count, first, most)
	}
	return nil
}
