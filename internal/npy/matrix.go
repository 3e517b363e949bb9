package npy

import (
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"slices"
	"strings"
)

// Write returns a function that writes an n × width float64 matrix, from chunks of whole rows.
func Write(n, width int, chunks iter.Seq2[[]float64, error]) func(io.Writer) error {
	const valueBytes = 8
	return func(w io.Writer) error {
		buffer := MatrixHeader(n, width)
		for rows, err := range chunks {
			if err != nil {
				return err
			}
			buffer = slices.Grow(buffer, valueBytes*len(rows))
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

// MatrixHeader is the header that Write begins with. It is padded so that the values start at a multiple of 64 bytes.
func MatrixHeader(n, width int) []byte {
	const start, lengthBytes, alignment = Magic + "\x01\x00", 2, 64
	text := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d, %d), }", n, width)
	text += strings.Repeat(" ", alignment-1-(len(start)+lengthBytes+len(text))%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(start), uint16(len(text))), text...)
}

// Read yields the matrix that Write wrote, so many rows at a time. Each chunk is overwritten by the next.
func Read(path string, n, width, chunkRows int) iter.Seq2[[]float64, error] {
	return func(yield func([]float64, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		changed := fmt.Errorf("%s is not the array of %d × %d that the run wrote", path, n, width)
		h, err := ReadHeader(file)
		if err != nil || h.Rows != n || h.Columns != width || h.ByColumn || h.Type.Name != "f8" {
			yield(nil, changed)
			return
		}
		rows := make([]float64, min(n, chunkRows)*width)
		for left := n * width; left > 0; left -= len(rows) {
			rows = rows[:min(len(rows), left)]
			if h.ReadValues(file, rows) != nil {
				yield(nil, changed)
				return
			}
			if !yield(rows, nil) {
				return
			}
		}
	}
}
