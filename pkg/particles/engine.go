package particles

import (
	"context"

	"github.com/meanfield/meanfield/internal/engine"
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
	// Exchange first commits the steps whose residuals are in commit, one for each sample.
	// Then it tries the steps that follow, as if their residuals were guess, without committing
	// them, and overwrites out with what their samples gave. Either list may be empty.
	Exchange(ctx context.Context, commit, guess []float64, out *Outcome) error
	// Evaluate overwrites out with what held-out samples first … first+count−1 give.
	Evaluate(ctx context.Context, first, count int, out *Outcome) error
	// Summarise returns the totals of Model.Means and the histogram of ‖w‖.
	Summarise(ctx context.Context) (Summary, error)
	// Project returns one projected row for each particle of the span.
	Project(ctx context.Context, span Span, onto Projection) ([]float64, error)
	// Export returns the exact state of the span, which DecodeRows reads.
	Export(ctx context.Context, span Span) ([]byte, error)
	// Kernel names the code that computes, such as "avx512".
	Kernel() string
	// Close frees the particles.
	Close() error
}

// Amender is an Engine that can commit slightly other residuals than it tried, without taking the steps again.
type Amender interface {
	// Amend is Exchange for steps that were tried with the residuals in tried. Each particle keeps the σ and σ′ that
	// those gave it, and moves by the residuals in commit. An empty tried means the same as commit.
	Amend(ctx context.Context, commit, tried, guess []float64, out *Outcome) error
}

// Exchange calls Amend if the engine has it. Any other engine takes the committed steps afresh, which is as good.
func Exchange(ctx context.Context, e Engine, commit, tried, guess []float64, out *Outcome) error {
	if amender, ok := e.(Amender); ok && len(tried) > 0 {
		return amender.Amend(ctx, commit, tried, guess, out)
	}
	return e.Exchange(ctx, commit, guess, out)
}

type (
	// Outcome has Labels, the y of consecutive samples, and their Sums Σᵢ σ*(x;θᵢ) over an Engine's particles.
	// Prediction(k, model) is ŷ for sample k. Feedback only speeds the Trainer, and may be left empty.
	Outcome = engine.Outcome
	// Sum is an exact total, the same in any order: Add adds a term, Merge another Sum, and Value reads it.
	Sum = engine.Sum
	// Summary has the Count of some particles, their Sums for Model.Means, and a Histogram of ‖w‖ by bin.
	Summary = engine.Summary
	// Start is where an Engine begins. The zero value is step 0, from Model.Init. To resume, give the Step and
	// the State that Export gave there for all the particles.
	Start = engine.Start
)

// ErrNotAtRest refuses a look at the particles between two stops.
var ErrNotAtRest = engine.ErrNotAtRest

// BinEdge is the lower edge of a bin of Summary.Histogram. There are 32 to an octave.
func BinEdge(bin int) float64 { return engine.BinEdge(bin) }

// EncodeRows turns particles into the state that Export gives, keeping about 14 digits.
func EncodeRows(rows []float64) []byte {
	state := make([]byte, engine.ValueBytes*len(rows))
	for i, value := range rows {
		high, low := engine.Split(value)
		engine.PutValue(state[engine.ValueBytes*i:], high, low)
	}
	return state
}

// DecodeRows turns state into particles.
func DecodeRows(state []byte) []float64 {
	rows := make([]float64, len(state)/engine.ValueBytes)
	for i := range rows {
		high, low := engine.GetValue(state[engine.ValueBytes*i:])
		rows[i] = float64(high) + float64(low)
	}
	return rows
}
