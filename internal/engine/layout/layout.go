// Package layout cuts a run into tiles, slabs and blocks, and says what they cost in memory and time.
//
// All but the Policy depends on the Model alone. That is why the bits of a run do not depend on threads, workers
// or faults.
package layout

import (
	"fmt"
	"math"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/kernel/tabulate"
	"github.com/meanfield/meanfield/pkg/model"
)

// Layout is a model, with how engines cut it up. The model must not change meanwhile.
type Layout struct {
	*model.Model
	ramp, smooth bool
	hasUpdate    bool // σ′ follows from σ
	unsupported  error
	// The mean of σ′² and the deviation of σ, roughly, for a standard normal z.
	squaredSlope, deviation float64
	kink                    float64
	slowness                float64 // of the arithmetic against AVX-512; 1 except in choosing a Policy
	blockSteps              int64
	stride                  int // the pilot is one slab in so many
}

// Of returns the layout of a valid model.
func Of(m *model.Model) Layout {
	shape, _ := m.Activation.Shape()
	l := Layout{Model: m, slowness: 1, ramp: tabulate.IsRamp(shape), smooth: !shape.Straight && shape.Polynomial == nil}
	unit, err := tabulate.Activation(m.Activation)
	l.unsupported, l.hasUpdate = err, err == nil && unit.WalkForm().HasUpdate()
	if shape.At != nil {
		l.squaredSlope, l.deviation = normalMoments(shape)
		l.kink = sharpestKink(shape)
	}
	return l.withBestBlocks()
}

// Unsupported says why the vector and CUDA kernels cannot train the model, which leaves it to the plain engine.
// It is nil if they can.
func (m Layout) Unsupported() error { return m.unsupported }

// Kink is the largest product of a jump in σ′ with σ′ beside it. It is 0 for a smooth unit.
func (m Layout) Kink() float64 { return m.kink }

func sharpestKink(shape model.Shape) (sharpest float64) {
	const beside = 1e-9
	for _, z := range shape.Kinks {
		_, left := shape.At(z - beside)
		_, right := shape.At(z + beside)
		sharpest = max(sharpest, math.Abs(right-left)*max(math.Abs(left), math.Abs(right)))
	}
	return sharpest
}

// CeilDiv is a/b, rounded up.
func CeilDiv[T int | int64](a, b T) T { return (a + b - 1) / b }

// Tiles is the number of tiles. The last one may be padded.
func (m Layout) Tiles() int { return CeilDiv(m.N, kernel.Tile) }

// TileSpan returns the particles of a tile.
func (m Layout) TileSpan(tile int) model.Span {
	return model.Span{From: tile * kernel.Tile, To: min((tile+1)*kernel.Tile, m.N)}
}

const (
	mostSlabTiles = 16  // keeps the rounding of a slab's float32 sum small
	slabWeights   = 160 // rows of w that outweigh adding a slab to the exact sums
	enoughSlabs   = 128 // to share among threads and workers evenly
)

// Slabs is the number of slabs. A slab is up to 1024 consecutive particles whose predictions are
// added in float32 before they join an exact Sum, so it is never split among threads or shards.
func (m Layout) Slabs() int {
	if m.Outputs() > 1 {
		// A slab then ends in many sums, so there are few. Their number is even, for the sake of two threads.
		const leastTiles, enough = 8, 16
		tiles := min(max(CeilDiv(m.Tiles(), enough), leastTiles), mostSlabTiles)
		return min(2*CeilDiv(m.Tiles(), 2*tiles), m.Tiles())
	}
	return CeilDiv(m.Tiles(), min(max(slabWeights/max(m.Data.Dim, 1), m.Tiles()/enoughSlabs, 1), mostSlabTiles))
}

// SlabTiles is the most tiles in a slab.
func (m Layout) SlabTiles() int { return CeilDiv(m.Tiles(), m.Slabs()) }

// SlabTile is the first tile of a slab.
func (m Layout) SlabTile(slab int) int { return slab * m.Tiles() / m.Slabs() }

// SlabSpan returns the particles of slabs from … to−1.
func (m Layout) SlabSpan(from, to int) model.Span {
	return model.Span{From: min(m.SlabTile(from)*kernel.Tile, m.N), To: min(m.SlabTile(to)*kernel.Tile, m.N)}
}

// SlabAt returns the first slab that begins at or after a particle.
func (m Layout) SlabAt(particle int) int {
	return CeilDiv(CeilDiv(particle, kernel.Tile)*m.Slabs(), m.Tiles())
}

// StateSize is the bytes that Export gives for each particle.
func (m Layout) StateSize() int { return engine.ValueBytes * m.Width() }

// CheckShard reports why no engine can hold this span from this start.
func CheckShard(m *model.Model, span model.Span, start engine.Start) error {
	if err := m.Validate(); err != nil {
		return err
	}
	l := Of(m)
	inside := span.From >= 0 && span.From < span.To && span.To <= m.N
	if !inside || l.SlabSpan(l.SlabAt(span.From), l.SlabAt(span.To)) != span {
		return fmt.Errorf("particles %d to %d are not whole slabs", span.From, span.To)
	}
	if start.Step < 0 || start.Step > m.Steps || (start.Step != 0 && start.State == nil) {
		return fmt.Errorf("no shard can start at step %d", start.Step)
	}
	return nil
}

// CheckExchange reports why an engine at a step cannot make an exchange with lists of these lengths.
func (m Layout) CheckExchange(step int64, commit, tried, guess int) error {
	if tried != 0 && tried != commit {
		return fmt.Errorf("%d residuals were tried, and %d are committed", tried, commit)
	}
	perStep := m.ResidualsPerStep()
	if commit%perStep != 0 || guess%perStep != 0 {
		return fmt.Errorf("residuals come in batches of %d", perStep)
	}
	if samples := guess / m.Outputs(); samples > m.WindowSamples() {
		return fmt.Errorf("%d samples are too many to try at once", samples)
	}
	if step+int64((commit+guess)/perStep) > m.Steps {
		return fmt.Errorf("the run has only %d steps", m.Steps)
	}
	return nil
}
