// Package engine holds what every particles.Engine takes and gives. The packages below it are the parts of which
// engines are made; docs/engine.md explains them.
package engine

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/model"
)

// Outcome holds, for consecutive samples, the label y and Σᵢ σ*(x;θᵢ) over an engine's particles. Each has one
// number for each output. Shards agree on Labels, and their Sums merge.
type Outcome struct {
	Labels []float64
	Sums   []Sum
	// Feedback is empty, or the pilot's forecast for the next block: see package pilot.
	Feedback []int64
}

// Prediction is the entry of ŷ that Sums[k] gives, if the Outcome covers all the model's particles. With one output,
// that is ŷ for sample k.
func (o *Outcome) Prediction(k int, m *model.Model) float64 {
	return m.Alpha() * o.Sums[k].Value() / float64(m.N)
}

// Predictions sets dst to every Prediction.
func (o *Outcome) Predictions(dst []float64, m *model.Model) {
	alpha, n := m.Alpha(), float64(m.N)
	for k := range dst {
		dst[k] = alpha * o.Sums[k].Value() / n
	}
}

// AddFeedback adds the Feedback of other particles, if they gave any.
func (o *Outcome) AddFeedback(other []int64) {
	shared := min(len(other), len(o.Feedback))
	for i, word := range other[:shared] {
		o.Feedback[i] += word
	}
	o.Feedback = append(o.Feedback, other[shared:]...)
}

// Start is where an engine begins: at step 0 from Model.Init, or from what Export gave.
type Start struct {
	Step int64
	// State holds the rows of all particles, as EncodeRows writes them. A shard reads only its own span,
	// once and in order. Nil means Model.Init.
	State io.ReaderAt
}

// StateOf returns the state from which some particles start.
func (s Start) StateOf(m *model.Model, particles model.Span) ([]byte, error) {
	if s.State == nil {
		return EncodeRows(m.StartRows(particles)), nil
	}
	size := ValueBytes * m.Width()
	state := make([]byte, particles.Len()*size)
	if n, err := s.State.ReadAt(state, int64(particles.From)*int64(size)); n < len(state) {
		return nil, fmt.Errorf("reading the starting particles: %w", err)
	}
	return state, nil
}

// ValueBytes is the size of a parameter. A parameter is the unevaluated sum of two float32, as in compensated
// summation, so that a step far below the rounding of the first still counts. Exported state is the two, high then low
// and little-endian, in the order of a row.
const ValueBytes = 8

// Split writes a value as the sum of two float32.
func Split(value float64) (high, low float32) {
	high = float32(value)
	return high, float32(value - float64(high))
}

// Join undoes Split.
func Join(high, low float32) float64 { return float64(high) + float64(low) }

// PutValue writes a parameter to the beginning of some state.
func PutValue(state []byte, high, low float32) {
	binary.LittleEndian.PutUint64(state, uint64(math.Float32bits(high))|uint64(math.Float32bits(low))<<32)
}

// GetValue reads the first parameter of some state.
func GetValue(state []byte) (high, low float32) {
	pair := binary.LittleEndian.Uint64(state)
	return math.Float32frombits(uint32(pair)), math.Float32frombits(uint32(pair >> 32))
}

// EncodeRows turns particles into exported state.
func EncodeRows(rows []float64) []byte {
	state := make([]byte, ValueBytes*len(rows))
	for i, value := range rows {
		high, low := Split(value)
		PutValue(state[ValueBytes*i:], high, low)
	}
	return state
}

// DecodeRows turns exported state into particles.
func DecodeRows(state []byte) []float64 {
	rows := make([]float64, len(state)/ValueBytes)
	for i := range rows {
		rows[i] = Join(GetValue(state[ValueBytes*i:]))
	}
	return rows
}

// Resized returns a slice of length n, in the memory of s if that is enough. Its contents are undefined.
func Resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// AllZero says whether no value differs from 0.
func AllZero[T float32 | float64](values []T) bool {
	return !slices.ContainsFunc(values, func(v T) bool { return v != 0 })
}
