package block

import (
	"errors"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/kernel/tabulate"
	"github.com/meanfield/meanfield/internal/pages"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// Builder fills blocks. It serves one goroutine.
type Builder struct {
	Unit kernel.Unit // the activation

	model             layout.Layout
	kernels           *kernel.Set
	rates             model.Rates
	schedule          sgd.Schedule
	tau               func(t float64) float64
	training, heldOut *samples.Stream

	still Group     // for what is not trained
	sizes []float64 // ε·ξ for each step of the block
	gram  []float32 // ⟨xₗ,xₖ⟩, with a tile's row for each l
}

// NewBuilder opens the model's streams.
func NewBuilder(m layout.Layout, kernels *kernel.Set) (*Builder, error) {
	f := &Builder{model: m, kernels: kernels, rates: m.GroupRates(), gram: pages.Aligned(kernel.Tile * kernel.Tile)}
	var errs [5]error
	f.Unit, errs[0] = tabulate.Activation(m.Activation)
	f.schedule, errs[1] = m.Sizes()
	f.tau, errs[2] = m.Tau()
	f.training, errs[3] = m.Samples(samples.Training)
	f.heldOut, errs[4] = m.Samples(samples.HeldOut)
	f.sizes = make([]float64, m.BlockSteps())
	f.fill(&f.still, 0, 0, false)
	return f, errors.Join(errs[:]...)
}

// HeldOut fills the block with held-out samples first … first+count−1. They have no groups and no effects.
func (f *Builder) HeldOut(b *Block, first, count int) error {
	b.From, b.To, b.A, b.B, b.W, b.Effects = 0, 0, nil, nil, nil, b.Effects[:0]
	return f.draw(b, f.heldOut, int64(first), count)
}

// Training fills the block with steps from … to−1, which must not pass layout.BlockEnd(from).
func (f *Builder) Training(b *Block, from, to int64) error {
	batch := f.model.BatchSize()
	b.From, b.To, b.Effects = from, to, b.Effects[:0]
	// Every full batch has the same samples, so a block that held one need not draw them again.
	full := to-from == 1 && f.model.Data.Cyclic && batch == f.model.Data.Rows()
	if !full || !b.fullBatch {
		if err := f.draw(b, f.training, from*int64(batch), int(to-from)*batch); err != nil {
			return err
		}
	}
	b.fullBatch = full
	if err := f.fillGroups(b); err != nil {
		return err
	}
	if to-from > 1 {
		f.findEffects(b)
		f.decayColumns(b)
	}
	return nil
}

func (f *Builder) draw(b *Block, stream *samples.Stream, first int64, count int) error {
	b.fullBatch = false
	stream.Fill(&b.Batch, first, count)
	if err := engine.CheckLabels(f.model.Model, first, b.Y); err != nil {
		return err
	}
	if count == 1 {
		b.Columns, b.Stride = append(b.Columns[:0], b.X...), 1
		return nil
	}
	b.Stride = ColumnStride(count)
	features := f.model.Data.Dim + 1
	if room := features*b.Stride + kernel.Lanes; cap(b.Columns) < room { // kernel.ScaleRows reads past the end
		b.Columns = pages.Aligned(room)
	}
	b.Columns = b.Columns[:features*b.Stride]
	kernel.Transpose(b.Columns, b.Stride, b.X, features)
	return nil
}

// ColumnStride is the room for a column of so many samples, in whole vectors.
func ColumnStride(count int) int {
	stride := layout.CeilDiv(count, kernel.Lanes) * kernel.Lanes
	if stride%kernel.Tile == 0 {
		stride += kernel.Lanes // or all columns would compete for a few cache sets
	}
	return stride
}

// fillGroups reads the schedule and the temperature.
func (f *Builder) fillGroups(b *Block) error {
	m := f.model
	f.sizes = f.sizes[:0]
	for step := b.From; step < b.To; step++ {
		size := f.schedule.Size(step)
		if err := engine.CheckStepSize(m.Model, step, size); err != nil {
			return err
		}
		f.sizes = append(f.sizes, size)
	}
	tau := 0.0
	if m.Temperature > 0 {
		tau = f.tau(float64(b.To) * m.Epsilon)
	}
	if err := engine.CheckTemperature(b.To-1, tau); err != nil {
		return err
	}
	if b.A != nil && tau == b.tau && slices.Equal(f.sizes, b.sizes) {
		return nil // the block's last use left the same groups
	}
	b.sizes, b.tau = append(b.sizes[:0], f.sizes...), tau
	rates := [...]float64{kernel.RowA: f.rates.A, kernel.RowB: f.rates.B, kernel.RowW: f.rates.W}
	var groups [len(rates)]*Group
	for row, rate := range rates {
		onSphere := row == kernel.RowW && m.Sphere > 0
		switch {
		case rate == 0:
			groups[row] = &f.still
		case row > 0 && rate == rates[row-1] && !onSphere:
			groups[row] = groups[row-1]
		default:
			groups[row] = &b.groups[row]
			f.fill(groups[row], rate, tau, onSphere)
		}
	}
	b.A, b.B, b.W = groups[kernel.RowA], groups[kernel.RowB], groups[kernel.RowW]
	return nil
}

// fill describes the steps of f.sizes for a group with this rate.
func (f *Builder) fill(g *Group, rate, tau float64, onSphere bool) {
	m, batch := f.model, f.model.BatchSize()
	count := len(f.sizes) * batch
	g.Decay, g.Push = engine.Resized(g.Decay, count), engine.Resized(g.Push, count)
	g.Keep = engine.Resized(g.Keep, len(f.sizes))
	shrink := 0.0 // the decay less 1, since adding the 1 would round a small decay away
	for step, size := range f.sizes {
		size *= rate
		loss, stretch := 2*m.Decay*size, 1.0
		if onSphere {
			loss, stretch = 0, 1/(1-loss)
		}
		push := float32(2 * size * stretch * f.Unit.Gain / (m.Alpha() * float64(batch)))
		for k := step * batch; k < (step+1)*batch; k++ {
			g.Decay[k], g.Push[k] = float32(1+shrink), push
		}
		shrink -= float64(loss * (1 + shrink))
		g.Keep[step], g.Noise = float32(1-loss), 0
		if tau > 0 {
			g.Noise = float32(stretch * math.Sqrt(4*tau*size))
		}
	}
	g.Shrink, g.Closing = float32(shrink), append(g.Closing[:0], g.Push...)
	for l := 0; m.Decay != 0 && l < count; l++ {
		for _, keep := range g.Keep[l/batch+1:] {
			g.Closing[l] *= keep
		}
	}
}

// Joint is the group of layout.JointFeatures.
func (f *Builder) Joint(b *Block) *Group {
	if f.model.Train.W {
		return b.W
	}
	return b.B
}

// findEffects is for a block of several steps.
func (f *Builder) findEffects(b *Block) {
	m, count := f.model, b.Len()
	gram := f.findGram(b)
	b.Parts = m.Mode().EffectParts()
	if m.Walks() {
		b.Parts = 1
	}
	stride := b.Parts * EffectStride
	b.Effects = engine.Resized(b.Effects, count*stride)
	if m.BlocksOnSphere() {
		b.keepOverlaps(gram, m.BatchSize())
	}
	addsBias := m.SplitsBias() && !m.BlocksOnSphere()
	if b.Parts == 1 && m.BatchSize() == 1 && (m.Decay == 0 || m.BlocksOnSphere()) && !addsBias {
		// This also fills in l ≥ k, which no kernel uses.
		kernel.ScaleRows(b.Effects, stride, gram, kernel.Tile, f.Joint(b).Push[:count], count)
		return
	}
	clear(b.Effects)
	joint, batch := f.Joint(b), m.BatchSize()
	for l := range count {
		effects, dots := b.Effects[l*stride:][:count], gram[l*kernel.Tile:][:count]
		carries := b.Effects[(l+1)*stride-EffectStride:][:count] // with one part, the effects overwrite them
		carryW, carryB, carryA := joint.Push[l], b.B.Push[l], b.A.Push[l]
		if !addsBias {
			carryB = 0
		}
		for step := l/batch + 1; step < len(f.sizes); step++ {
			for k := step * batch; k < (step+1)*batch; k++ {
				carries[k] = carryA
				effects[k] = float32(carryW*dots[k]) + carryB
			}
			carryW, carryB, carryA = carryW*joint.Keep[step], carryB*b.B.Keep[step], carryA*b.A.Keep[step]
		}
	}
}

func (b *Block) keepOverlaps(gram []float32, batch int) {
	b.batch, b.overlaps = batch, engine.Resized(b.overlaps, b.Len()*batch)
	for l := range b.Len() {
		for before := range l%batch + 1 {
			b.overlaps[l*batch+before] = gram[(l-before)*kernel.Tile+l]
		}
	}
}

// findGram finds the Gram matrix ⟨xₗ,xₖ⟩ over the joint features, for l ≤ k.
func (f *Builder) findGram(b *Block) []float32 {
	if features := f.model.JointFeatures(); features.Len() > 0 {
		f.kernels.Gram(f.gram, b.Columns[features.From*b.Stride:], b.Stride, features.Len(), b.Len())
	}
	return f.gram
}

// decayColumns multiplies each feature by the decay of its weight.
func (f *Builder) decayColumns(b *Block) {
	if f.model.Decay == 0 {
		return
	}
	group := b.B
	for j := range f.model.Data.Dim + 1 {
		column := b.Columns[j*b.Stride:][:b.Len()]
		for k := range column {
			column[k] *= group.Decay[k]
		}
		group = b.W
	}
}
