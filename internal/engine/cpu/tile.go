package cpu

import (
	"math"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
)

const tileSize = kernel.Tile

// tile views one record: parameter c of the particle in a lane is at c·tileSize + lane.
type tile struct{ high, low []float32 }

func tileAt(r layout.Record, memory []float32, index int) tile {
	memory = memory[index*r.Size:][:r.Size]
	return tile{memory[r.High:r.Low], memory[r.Low:]}
}

// column reads one parameter of all the particles.
func (t tile) column(column int, dst *[tileSize]float64) {
	high, low := (*[tileSize]float32)(t.high[column*tileSize:]), (*[tileSize]float32)(t.low[column*tileSize:])
	for lane := range dst {
		dst[lane] = float64(high[lane]) + float64(low[lane])
	}
}

// squaredNorms finds ‖w‖², for the rows of w.
func (t tile) squaredNorms(w span, norms *[tileSize]float64) {
	*norms = [tileSize]float64{}
	for at := w.From * tileSize; at < len(t.high); at += tileSize {
		high, low := (*[tileSize]float32)(t.high[at:]), (*[tileSize]float32)(t.low[at:])
		for lane := range norms {
			value := float64(high[lane]) + float64(low[lane])
			norms[lane] += float64(value * value)
		}
	}
}

// largest finds the largest entry of some rows, and the largest norm that they have in one lane. It passes over NaN.
func (t tile) largest(rows span) (entry, norm float64) {
	var squares [tileSize]float32
	var square, sum float32
	for at, value := range t.high[rows.From*tileSize : rows.To*tileSize] {
		own := float32(value * value)
		squares[at%tileSize] += own
		if own > square {
			square = own
		}
		if squares[at%tileSize] > sum {
			sum = squares[at%tileSize]
		}
	}
	return math.Sqrt(float64(square)), math.Sqrt(float64(sum))
}

// set writes the first particles.
func (t tile) set(rows []float64, width int) {
	for column := range width {
		high, low := t.high[column*tileSize:][:tileSize], t.low[column*tileSize:][:tileSize]
		for lane, at := 0, column; at < len(rows); lane, at = lane+1, at+width {
			high[lane], low[lane] = engine.Split(rows[at])
		}
	}
}

// clearPadding zeroes the lanes of some rows that hold no particle.
func clearPadding(rows []float32, particles int) {
	for at := 0; particles < tileSize && at < len(rows); at += tileSize {
		clear(rows[at+particles : at+tileSize])
	}
}
