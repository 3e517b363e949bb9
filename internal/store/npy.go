package store

import (
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"
)

// RunDir is where the files of one run go: the folder itself, or in a sweep a folder of its own.
func (f *Folder) RunDir(key string) string {
	if f.stamp.Kind == KindSweep {
		return f.Path("runs", key)
	}
	return f.dir
}

// WriteParticles writes an n × width float64 array in NumPy's format, from chunks of whole rows.
func WriteParticles(path string, n, width int, chunks iter.Seq2[[]float64, error]) error {
	return WriteFile(path, func(w io.Writer) error {
		buffer := npyHeader(n, width)
		for rows, err := range chunks {
			if err != nil {
				return err
			}
			buffer = slices.Grow(buffer, 8*len(rows))
			for _, value := range rows {
				buffer = binary.LittleEndian.AppendUint64(buffer, math.Float64bits(value))
			}
			if _, err := w.Write(buffer); err != nil {
				return err
			}
			buffer = buffer[:0]
		}
		return nil
	})
}

// npyHeader is that of version 1.0, padded so that the data start at a multiple of 64 bytes.
func npyHeader(n, width int) []byte {
	const magic = "\x93NUMPY\x01\x00"
	text := fmt.Sprintf("{'descr': '<f8', 'fortran_order': False, 'shape': (%d, %d), }", n, width)
	text += strings.Repeat(" ", 63-(len(magic)+2+len(text))%64) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(text))), text...)
}
