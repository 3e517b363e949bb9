// Package particles trains a wide two-layer network by SGD, as a cloud of N particles θ = (a, b, w).
//
// Package model says what is trained, and has the step in plain float64. [Train] runs a model to its end.
//
// To observe a run on the way, use the parts of Train. Particles interact only through the residual of each sample.
// An [Engine] holds particles and moves them by the residuals that it is given, and a [Trainer] finds those residuals.
//
// A particle is written as a row of numbers: a, b, w1 … wd. With k outputs it has a1 … ak in the place of a, and
// a sample has k consecutive labels, residuals and sums. See model.Layout.
package particles

import (
	"context"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/pkg/model"
)

// Engine holds particles and moves them with the residuals that it is given. A [Shard] is an
// Engine for its own span; merging the answers of shards that tile 0 … N gives an Engine for all.
//
// The particles are a function of the Model and what was committed alone, whichever way that was
// split among calls and whatever was tried between them. So a lost shard is rebuilt anywhere from a
// Start and the commits since.
//
// An Engine serves one call at a time. All but Exchange need it to be at a stop of the Model, or
// where Trainer.Advance left it.
type Engine interface {
	// Exchange first commits the steps whose residuals are in commit, one for each output of each sample.
	// Then it tries the steps that follow, as if their residuals were guess, without committing
	// them, and overwrites out with what their samples gave. Either list may be empty.
	//
	// If tried is not empty, it has a residual for each of commit. It is the guess under which those steps were last
	// tried, and so close to commit that the engine may reuse the σ and σ′ of that try. An engine may ignore it.
	Exchange(ctx context.Context, commit, tried, guess []float64, out *Outcome) error
	// Evaluate overwrites out with what held-out samples first … first+count−1 give.
	Evaluate(ctx context.Context, first, count int, out *Outcome) error
	// Summarise returns the totals of Model.Means and the histogram of ‖w‖.
	Summarise(ctx context.Context) (Summary, error)
	// Project returns one projected row for each particle of the span.
	Project(ctx context.Context, span model.Span, onto model.Projection) ([]float64, error)
	// Export returns the exact state of the span, which DecodeRows reads.
	Export(ctx context.Context, span model.Span) ([]byte, error)
	// Kernel names the code that computes, such as "avx512".
	Kernel() string
	// Close frees the particles.
	Close() error
}

type (
	// Outcome has Labels, the y of consecutive samples, and their Sums Σᵢ σ*(x;θᵢ) over an Engine's particles.
	// Prediction(k, model) is the ŷ of Sums[k]. Feedback only speeds the Trainer, and may be left empty.
	Outcome = engine.Outcome
	// Sum is an exact total, the same in any order: Add adds a term, Merge another Sum, and Value reads it.
	Sum = engine.Sum
	// Summary has the Count of some particles, their Sums for Model.Means, and a Histogram of ‖w‖ by bin.
	Summary = engine.Summary
	// Start is where an Engine begins. The zero value is step 0, from Model.Init. To resume, give the Step and
	// the State that Export gave there for all the particles.
	Start = engine.Start
)

// ErrNotAtStop refuses to read the particles between two stops.
var ErrNotAtStop = engine.ErrNotAtStop

// BinEdge is the lower edge of a bin of Summary.Histogram. There are 32 to an octave.
func BinEdge(bin int) float64 { return engine.BinEdge(bin) }

// EncodeRows turns particles into the state that Export gives, keeping about 14 digits.
func EncodeRows(rows []float64) []byte { return engine.EncodeRows(rows) }

// DecodeRows turns state into particles.
func DecodeRows(state []byte) []float64 { return engine.DecodeRows(state) }
