package experiment

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/dustin/go-humanize"

	"github.com/meanfield/meanfield/internal/machine"
	"github.com/meanfield/meanfield/pkg/particles"
)

// readStart loads particles that NumPy saved: float32 or float64, by rows or by columns.
func readStart(path string, width int) ([]float64, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if most := min(maxStartBytes, machine.Memory()/3); info.Size() > most {
		return nil, fmt.Errorf("has %s; the limit here is %s", humanize.IBytes(uint64(info.Size())), humanize.IBytes(uint64(most)))
	}
	return decodeStart(bufio.NewReader(file), info.Size(), width)
}

func decodeStart(r io.Reader, size int64, width int) ([]float64, error) {
	header, err := readHeader(r)
	if err != nil {
		return nil, err
	}
	kind, shape := header.Descr.Type, header.Descr.Shape
	switch {
	case !slices.Contains([]string{"'<f4'", "'<f8'", "'>f4'", "'>f8'"}, kind):
		return nil, fmt.Errorf("holds the type %s; save float32 or float64", abridge(kind))
	case len(shape) != 2 || shape[0] < 1 || shape[1] != width:
		return nil, fmt.Errorf("has shape %v, but needs N rows of dim + 2 = %d columns: a, b, w1…wd", shape, width)
	case int64(shape[0]) > size/4/int64(width):
		return nil, errCutShort
	}
	order := map[byte]binary.ByteOrder{'<': binary.LittleEndian, '>': binary.BigEndian}[kind[1]]
	decode := map[byte]func(io.Reader, binary.ByteOrder, []float64, int, bool) error{'4': decodeRows[float32], '8': decodeRows[float64]}[kind[3]]
	rows := make([]float64, shape[0]*width)
	if decode(r, order, rows, width, header.Descr.Fortran) != nil {
		return nil, errCutShort
	}
	if i := slices.IndexFunc(rows, outOfRange); i >= 0 {
		return nil, fmt.Errorf("holds %g at [%d, %d], column %s; every value must be finite and within ±1e15", rows[i], i/width, i%width, columnName(i%width))
	}
	return rows, nil
}

var errCutShort = errors.New("is cut short: it has fewer numbers than its shape says")

// readHeader guards the library, which panics on some damaged headers.
func readHeader(r io.Reader) (header npy.Header, err error) {
	notNpy := errors.New("is not a .npy file as numpy.save writes it")
	defer func() {
		if recover() != nil {
			err = notNpy
		}
	}()
	reader, err := npy.NewReader(r)
	if err != nil {
		return header, notNpy
	}
	return reader.Header, nil
}

func decodeRows[T float32 | float64](r io.Reader, order binary.ByteOrder, rows []float64, width int, byColumn bool) error {
	buffer, n := make([]T, 1<<13), len(rows)/width
	for done := 0; done < len(rows); done += len(buffer) {
		buffer = buffer[:min(len(buffer), len(rows)-done)]
		if err := binary.Read(r, order, buffer); err != nil {
			return err
		}
		for i, value := range buffer {
			if i += done; byColumn {
				i = i%n*width + i/n
			}
			rows[i] = float64(value)
		}
	}
	return nil
}

func columnName(column int) string {
	if column < particles.ColumnW {
		return "ab"[column : column+1]
	}
	return fmt.Sprint("w", column-particles.ColumnW+1)
}
