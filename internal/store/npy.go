package store

import (
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/pkg/particles"
)

const float64Bytes = 8

// Particles writes an n × width float64 array in NumPy's format, from chunks of whole rows.
func Particles(n, width int, chunks iter.Seq2[[]float64, error]) func(io.Writer) error {
	return func(w io.Writer) error {
		buffer := npyHeader(n, width)
		for rows, err := range chunks {
			if err != nil {
				return err
			}
			buffer = slices.Grow(buffer, float64Bytes*len(rows))
			for _, value := range rows {
				buffer = binary.LittleEndian.AppendUint64(buffer, math.Float64bits(value))
			}
			if _, err := w.Write(buffer); err != nil {
				return err
			}
			buffer = buffer[:0]
		}
		return nil
	}
}

// ReadParticles yields what Particles wrote, so many rows at a time. A chunk is overwritten by the next.
func ReadParticles(path string, n, width, chunkRows int) iter.Seq2[[]float64, error] {
	return func(yield func([]float64, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		changed := fmt.Errorf("%s is not the array of %d × %d that the run wrote", path, n, width)
		header := npyHeader(n, width)
		found := make([]byte, len(header))
		if _, err := io.ReadFull(file, found); err != nil || !slices.Equal(found, header) {
			yield(nil, changed)
			return
		}
		rows := make([]float64, min(n, chunkRows)*width)
		buffer := make([]byte, float64Bytes*len(rows))
		for left := n * width; left > 0; left -= len(rows) {
			rows = rows[:min(len(rows), left)]
			if _, err := io.ReadFull(file, buffer[:float64Bytes*len(rows)]); err != nil {
				yield(nil, changed)
				return
			}
			for i := range rows {
				rows[i] = math.Float64frombits(binary.LittleEndian.Uint64(buffer[float64Bytes*i:]))
			}
			if !yield(rows, nil) {
				return
			}
		}
	}
}

// npyState reads a file that Particles wrote as an engine's state, in which a number takes eight bytes too. It opens
// the file for each read, since Windows cannot replace an open file.
type npyState struct {
	path   string
	header int64 // bytes before the first number
}

// ReadAt implements io.ReaderAt.
func (s npyState) ReadAt(state []byte, offset int64) (int, error) {
	file, err := os.Open(s.path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	skipped := offset % float64Bytes
	values := make([]float64, (skipped+int64(len(state))+float64Bytes-1)/float64Bytes)
	from := io.NewSectionReader(file, s.header+offset-skipped, float64Bytes*int64(len(values)))
	if err := binary.Read(from, binary.LittleEndian, values); err != nil {
		return 0, err
	}
	return copy(state, particles.EncodeRows(values)[skipped:]), nil
}

// npyHeader is that of version 1.0, padded so that the data start at a multiple of 64 bytes.
func npyHeader(n, width int) []byte {
	const magic, lengthBytes, alignment = "\x93NUMPY\x01\x00", 2, 64
	text := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d, %d), }", n, width)
	text += strings.Repeat(" ", alignment-1-(len(magic)+lengthBytes+len(text))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(text))), text...)
}
