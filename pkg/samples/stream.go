package samples

import (
	"math"
	"math/bits"
	"slices"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/formula"
)

// Purpose picks one of the independent streams of a seed.
type Purpose kernel.Purpose

// The streams.
const (
	Training = Purpose(kernel.TrainingSamples)
	HeldOut  = Purpose(kernel.HeldOutSamples)
)

// Stream is an endless sequence of samples. It is safe for concurrent use.
// Its x are float32 numbers, and the same on every CPU.
type Stream struct {
	law    Law
	source kernel.Source
	target *formula.Formula
	// shuffled makes a table's rows a random permutation, on 2·halfBits bits, instead of draws.
	shuffled bool
	halfBits int
}

// NewStream opens a stream. The HeldOut stream of a table visits every row once before it repeats,
// in a shuffled order.
func NewStream(law Law, seed uint64, purpose Purpose) (*Stream, error) {
	if err := law.Validate(); err != nil {
		return nil, err
	}
	s := &Stream{law: law, source: kernel.Source{Seed: seed, Purpose: kernel.Purpose(purpose)}}
	if law.Kind == File && purpose == HeldOut {
		s.shuffled, s.halfBits = true, (bits.Len(uint(len(law.Table.Y)))+1)/2
	}
	var err error
	if law.Kind == Gaussian || law.Kind == Hypercube {
		s.target, err = formula.ParseTarget(law.Target, law.Dim)
	}
	return s, err
}

// Batch holds consecutive samples. Its zero value is ready, and its memory is reused.
type Batch struct {
	X []float32 // a row 1, x1 … xd for each sample: the constant is the feature of the bias
	Y []float64

	buffer    []float32
	variables []float64
	deviation [1]float32
}

// Fill overwrites the batch with samples first … first+count−1.
func (s *Stream) Fill(b *Batch, first int64, count int) {
	// Sample k owns normals k·width on; the first of them decides its label.
	width := s.law.Dim + 1
	position := uint64(first) * uint64(width)
	skip := int(position % kernel.Tile)
	size := (skip + count*width + kernel.Tile - 1) / kernel.Tile * kernel.Tile
	b.buffer = resized(b.buffer, size+kernel.Lanes)
	b.X, b.Y = b.buffer[skip:][:count*width], resized(b.Y, count)
	if s.law.Kind != File {
		s.source.Normals(b.buffer[:size], position/kernel.Tile)
	}
	for k := range count {
		row := b.X[k*width:][:width]
		switch s.law.Kind {
		case TwoGaussians:
			b.Y[k] = s.twoGaussians(b, row[0], row[1:])
		case File:
			b.Y[k] = s.tableRow(first+int64(k), row[1:])
		default:
			b.Y[k] = s.labelled(b, row[0], row[1:])
		}
		row[0] = 1
	}
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func sign(normal float32) float32 {
	const signBit, one = 1 << 31, 0x3f800000
	return math.Float32frombits(math.Float32bits(normal)&signBit | one)
}

func (s *Stream) twoGaussians(b *Batch, coin float32, x []float32) float64 {
	y := float64(sign(coin))
	b.deviation[0] = float32(1 + y*s.law.Delta)
	// Only whole vectors, or the kernel would spill into the next sample.
	whole := s.law.Informative / kernel.Lanes * kernel.Lanes
	kernel.ScaleRows(x, 0, x, 0, b.deviation[:], whole)
	for j := whole; j < s.law.Informative; j++ {
		x[j] *= b.deviation[0]
	}
	return y
}

func (s *Stream) labelled(b *Batch, noise float32, x []float32) float64 {
	if s.law.Kind == Hypercube {
		for j := range x {
			x[j] = sign(x[j])
		}
	}
	b.variables = resized(b.variables, len(x))
	for _, j := range s.target.Uses() {
		b.variables[j] = float64(x[j])
	}
	return s.target.At(b.variables) + s.law.Noise*float64(noise)
}

func (s *Stream) tableRow(index int64, x []float32) float64 {
	table := s.law.Table
	row := int(index % int64(len(table.Y)))
	if s.shuffled {
		row = s.shuffle(row)
	} else if !s.law.Cyclic {
		row = s.source.Below(len(table.Y), uint64(index))
	}
	for j, value := range table.X[row*len(x):][:len(x)] {
		x[j] = float32(value)
	}
	return table.Y[row]
}

// shuffle permutes the rows without storing anything: a Feistel network, repeated until it lands on a row.
func (s *Stream) shuffle(row int) int {
	const rounds = 4 // the fewest that make it look random from both ends
	size := 1 << s.halfBits
	for {
		left, right := row/size, row%size
		for round := range rounds {
			left, right = right, left^s.source.Below(size, uint64(rounds*right+round))
		}
		row = left*size + right
		if row < len(s.law.Table.Y) {
			return row
		}
	}
}

// Rows returns samples first … first+count−1, with x row by row.
func (s *Stream) Rows(first int64, count int) (x, y []float64) {
	var b Batch
	s.Fill(&b, first, count)
	x = make([]float64, 0, count*s.law.Dim)
	for row := range slices.Chunk(b.X, s.law.Dim+1) {
		for _, value := range row[1:] {
			x = append(x, float64(value))
		}
	}
	return x, b.Y
}
