package gpu

import (
	"math"

	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/engine/pilot"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
)

// The terms of the response, as in forecast.h.
const (
	ofSlopes = iota
	ofValues
	ofRadial
)

// forecaster is a shard's share of the pilot. It has no slabs if the shard gives no feedback.
type forecaster struct {
	list          driver.Buffer // a pilotTileArgument for each thread block
	blocks, slabs int
	particles     int
	next          block.Block // the block that is forecast
	blank         pilot.Moments
}

// Free gives the memory back.
func (l *forecaster) Free(q *driver.Queue) { l.list.Free(q) }

// listPilotTiles lists the tiles that are in the pilot. The kernel forecasts one chunk, so there is a pilot only if a
// chunk holds a whole block.
func (s *Shard) listPilotTiles(q *driver.Queue) {
	m, l := s.model, &s.forecaster
	if !m.HasPilot() || s.blockRows != m.BlockSamples() {
		return
	}
	var list []pilotTileArgument
	for slab := m.SlabAt(s.span.From); slab < m.SlabAt(s.span.To); slab++ {
		if !m.InPilot(slab) {
			continue
		}
		first := len(list)
		for tile := m.SlabTile(slab); tile < m.SlabTile(slab+1); tile++ {
			for term, wanted := range [...]bool{ofSlopes: true, ofValues: m.Train.A, ofRadial: m.BlocksOnSphere()} {
				if wanted {
					own := int32(tile - s.span.From/kernel.Tile)
					list = append(list, pilotTileArgument{tile: own, term: int32(term), slab: -1})
				}
			}
		}
		list[first].slab = int32(l.slabs)
		l.slabs++
		l.particles += m.SlabSpan(slab, slab+1).Len()
	}
	driver.Upload(q, &l.list, list)
	l.blocks = len(list)
	l.blank = pilot.Moments{Sums: make([]float32, s.rows), Slopes: make([]float32, s.rows*pilot.Stride)}
}

// toForecast is the number of samples that the pilot forecasts during a try of the samples from … to−1. That is the
// next block if the try is one whole block, and both have several steps. Otherwise it is 0.
func (s *Shard) toForecast(from, to int) int {
	m, first, end := s.model, s.log.StepAfter(from), s.log.StepAfter(to)
	whole := end > first+1 && m.BlockEnd(first) == end
	if s.forecaster.slabs == 0 || !whole || m.BlockEnd(end) <= end+1 {
		return 0
	}
	return s.blockAt(to)
}

// forecastWords is how many words the pilot adds up for a block of so many samples.
func (s *Shard) forecastWords(samples int) int {
	if samples == 0 {
		return 0
	}
	return samples*(samples+1)/2 + s.forecaster.slabs
}

// launchForecast has the pilot forecast a chunk of the queue, and add to the totals from a first word on.
func (s *Shard) launchForecast(q *driver.Queue, chunk int, totals totalsArgument, first int) {
	const paddedRow = kernel.RowBytes + 16 // of ForecastStage
	m := s.model
	shared := s.stageBytes() + s.rows*paddedRow
	driver.Launch(q, forecastName(s.rows), s.forecaster.blocks, lanes, shared, forecastArgument{
		shard: s.argument(), unit: s.unit, totals: totals, forecaster: s.forecaster.list.Address,
		chunk: s.chunkAddress(chunk), first: int32(first),
		onSphere: asInt[int32](m.BlocksOnSphere()), sphere: sphereOf(m.Sphere),
	})
}

// feedback puts the header before the words that the GPU added up. Package pilot writes it, from Moments that have
// nothing but the largest |a| of each slab.
func (s *Shard) feedback(feedback, words []int64) []int64 {
	l := &s.forecaster
	sums, largest := words[:len(words)-l.slabs], words[len(words)-l.slabs:]
	moments := l.blank
	moments.Particles, moments.Sums = l.particles, moments.Sums[:l.next.Len()]
	for _, bits := range largest {
		moments.LargestA = float64(math.Float32frombits(uint32(bits)))
		moments.LargestNorm = moments.LargestA // since there is one output
		feedback = pilot.Add(feedback, s.model, &l.next, s.unit.gain, &moments)
		moments = pilot.Moments{}
	}
	copy(feedback[len(feedback)-len(sums):], sums)
	return feedback
}
