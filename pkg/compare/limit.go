package compare

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// maxKept is the most entries in each cache of a Limit. The runs of a sweep share them, and each takes about 1 MB.
const maxKept = 128

// Limit is a solution in the forms that comparisons need. It is safe for concurrent use, and serves any network
// whose model has this limit.
type Limit struct {
	*limit.Solution
	View View

	model     *model.Model
	options   Options
	snapshots cache[int, *snapshot]
	maps      cache[int, *limit.FlowMap]
	laws      cache[lawsKey, *limitLaws]
	floors    cache[lawsKey, Distances]
}

// NewLimit prepares a model's solution for comparisons.
func NewLimit(m *model.Model, s *limit.Solution, o Options) *Limit {
	return &Limit{Solution: s, View: viewOf(s), model: m, options: o}
}

// Own reports whether the limit is the flow of the very particles that the model starts from.
func (l *Limit) Own() bool { return l.model.Init.Rows != nil && l.model.Temperature == 0 }

// IndexOf returns the place of a time among the Points, allowing for its rounding to 15 digits.
func (l *Limit) IndexOf(t float64) int {
	byTime := func(p limit.Point, t float64) int { return cmp.Compare(p.T, t) }
	i, found := slices.BinarySearchFunc(l.Points, t, byTime)
	if !found {
		i, _ = slices.BinarySearchFunc(l.Points, t*(1-1e-14), byTime)
	}
	return min(i, len(l.Points)-1)
}

// averagesRotations reports whether a solution takes the data for invariant under rotations that they are not, as it
// does a wide hypercube. Its drift and potential are then right only on average over a particle's directions.
func averagesRotations(m *model.Model, s *limit.Solution) bool {
	kept := s.PotentialProjection()
	return len(kept.Coordinates) < m.Data.Dim && m.Data.Symmetry().Approximate
}

// snapshot is the limit at one of its times.
type snapshot struct {
	point  limit.Point
	offset float64    // the risk of the state's predictions minus the point's risk
	means  []Estimate // over the data, in the order of heldOut
	fitted []float64  // ŷ_∞ on every row of a table; if it is nil, state predicts
	state  *limit.State

	accuracy limit.Estimate // if there are classes
}

func (l *Limit) snapshotAt(ctx context.Context, i int) (*snapshot, error) {
	return l.snapshots.get(i, func() (now *snapshot, err error) {
		now = &snapshot{point: l.Points[i], fitted: l.Fitted(i)}
		if now.fitted == nil {
			now.state, err = l.At(ctx, now.point.T)
		}
		if now.state != nil {
			now.offset, err = now.state.RiskOffset(ctx)
		}
		if now.state != nil && err == nil && l.keepsPredictions() {
			now.fitted, err = now.state.Predict(ctx, l.model.Data.Table.X)
			now.state = nil
		}
		for _, mean := range l.model.DataMeans {
			e, found := now.point.Values[mean.Name]
			if !found { // it is not finite, so that it cannot help the network's estimate
				e.Error = math.Inf(1)
			}
			now.means = append(now.means, Estimate{e.Value, e.Error})
		}
		if err != nil || !HasClasses(l.model, l.options.Classes) {
			return now, err
		}
		return now, l.addAccuracy(ctx, now)
	})
}

// keepsPredictions reports whether a snapshot holds ŷ_∞ on all rows of a table, in place of the law. With several
// outputs a law may take a hundred megabytes, and each observed time has one. The solver has summed over all those
// rows too, so predicting them adds little.
func (l *Limit) keepsPredictions() bool {
	const mostNumbers = 1 << 20
	data := l.model.Data
	return l.model.Outputs() > 1 && !l.Sampled && data.Rows()*data.OutputCount() <= mostNumbers
}

// predict returns ŷ_∞ on a batch.
func (s *snapshot) predict(ctx context.Context, b *batch) ([]float64, error) {
	if s.fitted == nil {
		return s.state.Predict(ctx, b.inputs())
	}
	return gather(s.fitted, b.model.Outputs(), b.rows), nil
}

// cache remembers the last maxKept values. Whoever asks for one that is being made waits for it.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*entry[V]
	order   []K
}

type entry[V any] struct {
	mu    sync.Mutex
	value V
	known bool // a failure is not remembered: it may be one caller's cancelled context
}

func (c *cache[K, V]) get(key K, build func() (V, error)) (value V, err error) {
	e := c.entry(key)
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.known {
		e.value, err = build()
		e.known = err == nil
	}
	return e.value, err
}

func (c *cache[K, V]) entry(key K) *entry[V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[K]*entry[V]{}
	}
	if c.entries[key] == nil {
		c.entries[key], c.order = &entry[V]{}, append(c.order, key)
	}
	if len(c.order) > maxKept {
		delete(c.entries, c.order[0])
		c.order = c.order[1:]
	}
	return c.entries[key]
}
