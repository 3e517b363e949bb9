package particles

import (
	"encoding/binary"
	"math"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
)

// Each parameter is the sum of two float32, so that a step far below the rounding of the first
// still counts. Exported state is the two, high then low and little-endian, in the order of a row.
const valueBytes = 8

const tileSize = kernel.Tile

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func split(value float64) (high, low float32) {
	high = float32(value)
	return high, float32(value - float64(high))
}

func putValue(state []byte, high, low float32) {
	binary.LittleEndian.PutUint64(state, uint64(math.Float32bits(high))|uint64(math.Float32bits(low))<<32)
}

func getValue(state []byte) (high, low float32) {
	pair := binary.LittleEndian.Uint64(state)
	return math.Float32frombits(uint32(pair)), math.Float32frombits(uint32(pair >> 32))
}

// EncodeRows turns particles into state, keeping about 14 digits.
func EncodeRows(rows []float64) []byte {
	state := make([]byte, valueBytes*len(rows))
	for i, value := range rows {
		high, low := split(value)
		putValue(state[valueBytes*i:], high, low)
	}
	return state
}

// DecodeRows turns state into particles.
func DecodeRows(state []byte) []float64 {
	rows := make([]float64, len(state)/valueBytes)
	for i := range rows {
		high, low := getValue(state[valueBytes*i:])
		rows[i] = float64(high) + float64(low)
	}
	return rows
}

// tile views one record: parameter c of the particle in a lane is at c·tileSize + lane.
type tile struct{ high, low []float32 }

func (r record) tile(memory []float32, index int) tile {
	memory = memory[index*r.size:][:r.size]
	return tile{memory[r.high:r.low], memory[r.low:]}
}

func (t tile) at(column, lane int) float64 {
	return float64(t.high[column*tileSize+lane]) + float64(t.low[column*tileSize+lane])
}

func (t tile) set(column, lane int, value float64) {
	t.high[column*tileSize+lane], t.low[column*tileSize+lane] = split(value)
}

func (t tile) row(lane int, dst []float64) {
	for column := range dst {
		dst[column] = t.at(column, lane)
	}
}

func (t tile) squaredNorms() (norms [tileSize]float64) {
	for at := ColumnW * tileSize; at < len(t.high); at += tileSize {
		high, low := (*[tileSize]float32)(t.high[at:]), (*[tileSize]float32)(t.low[at:])
		for lane := range norms {
			value := float64(high[lane]) + float64(low[lane])
			norms[lane] += float64(value * value)
		}
	}
	return norms
}

// clearPadding zeroes the lanes of some rows that hold no particle.
func clearPadding(rows []float32, particles int) {
	for at := 0; particles < tileSize && at < len(rows); at += tileSize {
		clear(rows[at+particles : at+tileSize])
	}
}

// record says where the two halves of a tile lie, in floats.
type record struct{ high, low, size int }

func recordOf(m layout.Layout) record {
	r := m.Record()
	return record{r.High, r.Low, r.Size}
}

// start writes a tile's particles at step 0.
func (t tile) start(m layout.Layout, span Span) {
	for at, value := range m.StartRows(span) {
		t.set(at%m.Width(), at/m.Width(), value)
	}
}
