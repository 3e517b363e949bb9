// Package compare measures how far a network of N particles lies from its limit. It does so in three ways.
//
// As functions: [Ruler.Probe] evaluates a network on held-out samples, which gives its risk. [Probe.Against] then gives
// the function distance √E‖δ‖², where δ = ŷ_N − ŷ_∞, and the gap between the two risks.
//
// As laws: [Ruler.Survey] gives the particles' law, and [Limit.Distances] its Wasserstein distances from the limit's.
//
// Particle by particle: a [Flow] moves the N particles without SGD's noise, and [Intermediates] holds the motions
// that lie between SGD and the tracers.
//
// The distances are often far smaller than the error of a plain average over samples. So the limit serves as a control
// variate: its value is known from the solver, and only the network's small difference from it is sampled.
package compare

import (
	"cmp"
	"context"
	"runtime"
	"sync"

	"github.com/meanfield/meanfield/internal/team"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Network is N particles that do not move while they are read. Every particles.Engine is one.
type Network interface {
	Evaluate(ctx context.Context, first, count int, out *particles.Outcome) error
	Project(ctx context.Context, span model.Span, onto model.Projection) ([]float64, error)
	Export(ctx context.Context, span model.Span) ([]byte, error)
}

// lockedNetwork lets several goroutines use a network, which serves one call at a time.
type lockedNetwork struct {
	mu      sync.Mutex
	network Network
}

func (n *lockedNetwork) Evaluate(ctx context.Context, first, count int, out *particles.Outcome) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.network.Evaluate(ctx, first, count, out)
}

func (n *lockedNetwork) Project(ctx context.Context, span model.Span, onto model.Projection) ([]float64, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.network.Project(ctx, span, onto)
}

func (n *lockedNetwork) Export(ctx context.Context, span model.Span) ([]byte, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.network.Export(ctx, span)
}

// SampleCap is the most held-out samples that a comparison takes, unless its Probe was made with more.
func (o Options) SampleCap() int { return min(cmp.Or(o.MostSamples, UsualSamples), maxCompared) }

// WantsSamples reports whether a comparison that was allowed so many samples would take more if it could.
func (c *Comparison) WantsSamples(allowed int) bool {
	return allowed < maxCompared && max(c.gapShortfall(), c.distanceShortfall()) > 1
}

// Estimate is a sampled number with its standard error.
type Estimate struct{ Value, SE float64 }

// FirstRows returns the first n particles of a model's network.
func FirstRows(ctx context.Context, m *model.Model, network Network, n int) ([]float64, error) {
	first := make([]float64, 0, n*m.Width())
	err := eachChunk(ctx, network, n, m.Width(), func(rows []float64) error {
		first = append(first, rows...)
		return nil
	})
	return first, err
}

// eachChunk shows the first n particles of a network, a chunk of rows at a time.
func eachChunk(ctx context.Context, network Network, n, width int, visit func(rows []float64) error) error {
	for span := range (model.Span{To: n}).Chunks(width) {
		state, err := network.Export(ctx, span)
		if err != nil {
			return err
		}
		if err := visit(particles.DecodeRows(state)); err != nil {
			return err
		}
	}
	return nil
}

// eachProjected is eachChunk for projected rows.
func eachProjected(
	ctx context.Context, network Network, n int, onto model.Projection, visit func(rows []float64) error,
) error {
	for span := range (model.Span{To: n}).Chunks(onto.Width()) {
		rows, err := network.Project(ctx, span, onto)
		if err != nil {
			return err
		}
		if err := visit(rows); err != nil {
			return err
		}
	}
	return nil
}

// pool is a team whose threads all work on each job.
type pool struct {
	*team.Team
	threads int
}

// newPool starts the given number of threads; 0 means all.
func newPool(threads int) pool {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return pool{team.New(threads), threads}
}

func (c pool) each(items int, body func(item int)) { c.Run(c.threads, items, body) }
