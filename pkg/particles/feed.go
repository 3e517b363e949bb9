package particles

import (
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/pages"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file is what an Engine on another device shares with Shard.

// Feed prepares samples as a Shard does.
type Feed struct {
	part  part
	block block
}

// Block is consecutive samples, with all that they need apart from particles and residuals.
// Its weights include the Gain of the activation's Unit. It is valid until the Feed's next call.
type Block struct {
	samples.Batch
	Decay   []float32 // for each sample, the decay since the block began
	Closing []float32 // for each sample, 2s/batch times the decay from it to the end of the block
	Keep    []float32 // for each step, 1 − 2λs; held-out samples are no steps
	Shrink  float32   // the decay of the whole block, less 1
	Noise   float32   // √(4τs)

	links []float32
	parts int
}

// Link is what z at sample k gains for each unit of r·a·σ′ at sample l, of an earlier step.
func (b *Block) Link(l, k int) float32 { return b.links[(l*len(b.Y)+k)*b.parts] }

// Carry is what a trained a at sample k gains for each unit of r·σ at sample l, of an earlier step.
func (b *Block) Carry(l, k int) float32 { return b.links[(l*len(b.Y)+k)*b.parts+1] }

// NewFeed opens the model's streams.
func NewFeed(model *Model) (*Feed, error) {
	m := layout.Of(model)
	f := &Feed{part: part{model: m, trained: m.TrainedFeatures(), kernels: kernel.Tiers[0]}}
	f.part.work.gram = pages.Aligned(tileSize * tileSize)
	return f, f.part.openStreams()
}

// Training prepares steps from … to−1, which must not pass Model.RestAfter(from+1).
func (f *Feed) Training(from, to int64) (Block, error) {
	b := &f.block
	b.from, b.to = from, to
	err := f.part.prepare(b)
	return Block{b.Batch, b.decay, b.closing, f.part.work.keep, b.shrink, b.noise, b.links, f.part.model.HistoryRows()}, err
}

// HeldOut prepares held-out samples first … first+count−1.
func (f *Feed) HeldOut(first, count int) (Block, error) {
	err := f.block.draw(f.part.heldOut, int64(first), count, f.part.model.Data.Dim+1)
	return Block{Batch: f.block.Batch}, err
}

// StartScalars is StartRows for a and b alone, when they are drawn from laws.
func StartScalars(m *Model, span Span) []float64 {
	rows := make([]float64, 0, ColumnW*span.Len())
	normals := make([]float32, ColumnW*tileSize)
	for i := span.From; i < span.To; i++ {
		lane := i % tileSize
		if i == span.From || lane == 0 {
			kernel.Source{Seed: m.StartSeed(), Purpose: kernel.Starts}.Normals(normals, uint64(i/tileSize*m.Width()))
		}
		rows = append(rows, m.Init.A.Draw(float64(normals[ColumnA*tileSize+lane])), m.Init.B.Draw(float64(normals[ColumnB*tileSize+lane])))
	}
	return rows
}
