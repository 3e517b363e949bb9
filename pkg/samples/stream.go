package samples

import (
	"math"
	"slices"
	"sync"

	"github.com/meanfield/meanfield/internal/kernel"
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
	dim     int
	outputs int
	rows    int // of a table
	source  kernel.Source
	normals bool // whether the sampler needs normal numbers; a table's does not
	draw    sampler
}

// sampler draws the sample with the given index. It gets one standard normal number for the label, and x filled with
// more of them. It overwrites x and y. It must be safe for concurrent use, so it keeps any scratch space in b.
type sampler func(b *Batch, index int64, normal float32, x []float32, y []float64)

// NewStream opens a stream.
func NewStream(law Law, seed uint64, purpose Purpose) (*Stream, error) {
	if err := law.Validate(); err != nil {
		return nil, err
	}
	source := kernel.Source{Seed: seed, Purpose: kernel.Purpose(purpose)}
	draw := law.Distribution().sampler(source)
	s := &Stream{dim: law.Dim, outputs: law.OutputCount(), source: source, normals: !law.IsTable(), draw: draw}
	if law.IsTable() {
		s.rows = law.Rows()
	}
	return s, nil
}

// Batch holds consecutive samples. Its zero value is ready, and its memory is reused.
type Batch struct {
	X []float32 // a row 1, x1 … xd for each sample: the constant is the feature of the bias
	Y []float64 // a label for each output of each sample

	count     int
	buffer    []float32
	variables []float64
	deviation [1]float32
}

// Len is the number of samples.
func (b *Batch) Len() int { return b.count }

// Fill overwrites the batch with samples first … first+count−1.
func (s *Stream) Fill(b *Batch, first int64, count int) {
	s.fillNormals(b, first, count)
	s.transform(b, first)
}

func (s *Stream) fillNormals(b *Batch, first int64, count int) {
	// Sample k uses the d + 1 normal numbers from position k·(d + 1) on. The source makes them a tile at a time.
	width := s.dim + 1
	position := uint64(first) * uint64(width)
	skip := int(position % kernel.Tile)
	size := (skip + count*width + kernel.Tile - 1) / kernel.Tile * kernel.Tile
	b.buffer = resized(b.buffer, size+kernel.Lanes)
	b.X, b.Y, b.count = b.buffer[skip:][:count*width], resized(b.Y, count*s.outputs), count
	if s.normals {
		s.source.Normals(b.buffer[:size], position/kernel.Tile)
	}
}

// transform changes the normal numbers of a batch into samples.
func (s *Stream) transform(b *Batch, first int64) {
	width := s.dim + 1
	for k := range b.count {
		row := b.X[k*width:][:width]
		s.draw(b, first+int64(k), row[0], row[1:], b.Y[k*s.outputs:][:s.outputs])
		row[0] = 1
	}
}

// spare holds batches between calls. Without it, allocating them would be much of the cost of observing a small run.
var spare = sync.Pool{New: func() any { return new(Batch) }}

// Rows returns samples first … first+count−1, with x and y row by row.
func (s *Stream) Rows(first int64, count int) (x, y []float64) {
	b := spare.Get().(*Batch)
	defer spare.Put(b)
	s.Fill(b, first, count)
	return s.inputs(b), slices.Clone(b.Y)
}

// Labels returns the y of Rows.
func (s *Stream) Labels(first int64, count int) []float64 {
	b := spare.Get().(*Batch)
	defer spare.Put(b)
	s.Fill(b, first, count)
	return slices.Clone(b.Y)
}

// Normals returns, row by row, the standard normal vectors from which a law makes the x of those samples.
// A table has none.
func (s *Stream) Normals(first int64, count int) []float64 {
	b := spare.Get().(*Batch)
	defer spare.Put(b)
	s.fillNormals(b, first, count)
	return s.inputs(b)
}

// RowsFrom returns what the samples from first on would be, if they were made from other Normals.
func (s *Stream) RowsFrom(first int64, normals []float64) (x, y []float64) {
	b := spare.Get().(*Batch)
	defer spare.Put(b)
	s.fillNormals(b, first, len(normals)/s.dim)
	for k := range b.count {
		for j, value := range normals[k*s.dim:][:s.dim] {
			b.X[k*(s.dim+1)+1+j] = float32(value)
		}
	}
	s.transform(b, first)
	return s.inputs(b), slices.Clone(b.Y)
}

// HeldOutRow is the row of the table that a HeldOut stream gives as the sample with this index.
func (s *Stream) HeldOutRow(index int) int { return heldOutRow(s.source, int64(index), s.rows) }

// inputs copies the x out of a batch.
func (s *Stream) inputs(b *Batch) []float64 {
	x := make([]float64, b.count*s.dim)
	for k := range b.count {
		to := x[k*s.dim:][:s.dim]
		for j, value := range b.X[k*(s.dim+1)+1:][:s.dim] {
			to[j] = float64(value)
		}
	}
	return x
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// sign is ±1. It copies the sign bit, because a branch would be mispredicted half of the time.
func sign(normal float32) float32 {
	const signBit, one = 1 << 31, 0x3f800000
	return math.Float32frombits(math.Float32bits(normal)&signBit | one)
}
