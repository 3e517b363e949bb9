// Package layout cuts a run into tiles, slabs and blocks, and says what they cost in memory and work.
package layout

import (
	"fmt"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/kernel/tabulate"
	"github.com/meanfield/meanfield/pkg/model"
)

// Everything in this file depends on the Model alone. That is why the bits of a run do not depend
// on threads, workers or faults.

// Layout is a model, with how engines cut it up.
type Layout struct {
	*model.Model
	ramp, smooth bool
}

// Of returns the layout of a valid model.
func Of(m *model.Model) Layout {
	shape, _ := m.Activation.Shape()
	return Layout{Model: m, ramp: tabulate.IsRamp(shape), smooth: !shape.Straight && shape.Polynomial == nil}
}

const tileSize = kernel.Tile

func ceilDiv[T int | int64](a, b T) T { return (a + b - 1) / b }

func (m Layout) Tiles() int { return ceilDiv(m.N, tileSize) }

// Slabs is the number of slabs. A slab is up to 1024 consecutive particles whose predictions are
// added in float32 before they join an exact Sum, so it is never split among threads or shards.
func (m Layout) Slabs() int {
	return ceilDiv(m.Tiles(), min(max(160/m.Data.Dim, m.Tiles()/128, 1), 16))
}

// SlabTile is the first tile of a slab.
func (m Layout) SlabTile(slab int) int { return slab * m.Tiles() / m.Slabs() }

// SlabSpan returns the particles of slabs from … to−1.
func (m Layout) SlabSpan(from, to int) model.Span {
	return model.Span{From: min(m.SlabTile(from)*tileSize, m.N), To: min(m.SlabTile(to)*tileSize, m.N)}
}

// SlabAt returns the first slab that begins at or after a particle.
func (m Layout) SlabAt(particle int) int {
	return ceilDiv(ceilDiv(particle, tileSize)*m.Slabs(), m.Tiles())
}

// BlockSteps is the length of a block: steps that reach the particles together, as two matrix
// products. A longer block moves w through memory less often, and pays for more history a step.
func (m Layout) BlockSteps() int64 {
	if m.Temperature > 0 {
		return 1
	}
	var rows int
	switch dim := m.Data.Dim; {
	case dim > 512 || (m.Gated() && dim > 128):
		rows = 48
	case m.Gated() && dim > 2:
		rows = 24
	case dim <= 6 && !m.Gated():
		rows = 8
	case dim <= 16:
		rows = 12
	case dim <= 128 && m.Train.A:
		rows = 16
	case dim <= 128:
		rows = 24
	default:
		rows = 36
	}
	return int64(max(rows/m.BatchSize(), 1))
}

func (m Layout) BlockRows() int { return int(m.BlockSteps()) * m.BatchSize() }

// HeldOutRows is the length of a block of held-out samples.
func (m Layout) HeldOutRows() int { return max(m.BlockRows(), kernel.PanelRows) }

// FindsZ says whether each try finds ⟨w,x⟩ again, because w is less to read than a block of z.
func (m Layout) FindsZ() bool { return m.Data.Dim <= 10 && m.Gated() }

// BlockBuffers is the most rows of z and of history that a tile needs for a block.
func (m Layout) BlockBuffers() (z, history int) {
	if !m.FindsZ() {
		z = m.HeldOutRows()
	}
	if m.Gated() {
		return z, ceilDiv(m.BlockRows(), kernel.LeastGateBits)
	}
	return z, m.BlockRows() * m.HistoryRows()
}

// Gated says whether the history is one bit for each sample and particle: see kernel.Gates.
func (m Layout) Gated() bool { return !m.Train.A && m.ramp }

// BlockEnd returns where the block that holds a step ends.
func (m Layout) BlockEnd(step int64) int64 {
	length := m.BlockSteps()
	return min((step/length+1)*length, m.StopAfter(step))
}

// RestAfter returns the first step, from the given one on, at which an Engine can be exported.
func (m Layout) RestAfter(step int64) int64 {
	if step <= 0 {
		return 0
	}
	return m.BlockEnd(step - 1)
}

// TrainedFeatures is the range of 1, x1 … xd whose weights b, w1 … wd are trained.
func (m Layout) TrainedFeatures() model.Span {
	trained := model.Span{From: 1, To: 1}
	if m.Train.B {
		trained.From = 0
	}
	if m.Train.W {
		trained.To += m.Data.Dim
	}
	return trained
}

// HistoryRows is how many rows a tile records for each sample of a block.
func (m Layout) HistoryRows() int {
	if m.Train.A {
		return 2
	}
	return 1
}

// Record is a tile's memory: its rows of a, b, w1 … wd in float32, then as many rows with what rounding
// dropped from them. If a is trained, a first row tells particles from padding.
type Record struct {
	High, Low, Size int // offsets in floats
}

func (m Layout) Record() Record {
	high := 0
	if m.Train.A {
		high = tileSize
	}
	half := m.Width() * tileSize
	return Record{high, high + half, high + 2*half}
}

// StateSize is the bytes that Export gives for each particle.
func (m Layout) StateSize() int { return 8 * m.Width() }

func (m Layout) TileSpan(index int) model.Span {
	return model.Span{From: index * tileSize, To: min((index+1)*tileSize, m.N)}
}

// CheckExchange reports why an engine at a step cannot commit and then try so many samples.
func (m Layout) CheckExchange(step int64, commit, guess int) error {
	if commit%m.BatchSize() != 0 || guess%m.BatchSize() != 0 {
		return fmt.Errorf("residuals come in batches of %d", m.BatchSize())
	}
	if guess > m.WindowSamples() {
		return fmt.Errorf("%d samples are too many to try at once", guess)
	}
	if step+int64((commit+guess)/m.BatchSize()) > m.Steps {
		return fmt.Errorf("the run has only %d steps", m.Steps)
	}
	return nil
}

// BlockSamples is the most samples between two steps at which an Engine can be exported.
func (m Layout) BlockSamples() int { return m.BlockRows() }

// WindowSamples is the most samples that one exchange tries.
func (m Layout) WindowSamples() int { return max(m.WindowRows(), m.BlockRows()) }
