// Package compare measures how far a network of N particles lies from its limit, more finely than that distance.
//
// As functions: a [Probe] gives a network's risk, and against a [Limit] the distance √E δ², δ = ŷ_N − ŷ_∞, and the
// gap between the risks. As laws: [Survey] gives the particles' law, and [Limit.Distances] its Wasserstein distances
// from the limit's. Particle by particle: a [Flow] moves the N particles without SGD's noise, and [Chain] holds the
// dynamics between SGD and the tracers.
//
// All rests on one device. What the limit knows exactly is taken from it, and only the small difference is sampled.
package compare

import (
	"context"
	"runtime"
	"sync"

	"github.com/meanfield/meanfield/internal/team"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Network is N particles at rest. Every particles.Engine is one.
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

// crew is a team that all works on each job.
type crew struct {
	*team.Team
	threads int
}

// newCrew starts so many threads; 0 means all.
func newCrew(threads int) crew {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return crew{team.New(threads), threads}
}

func (c crew) each(items int, body func(item int)) { c.Run(c.threads, items, body) }
