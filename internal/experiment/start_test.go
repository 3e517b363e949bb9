package experiment

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func npyFile(kind, fortran, shape string, order binary.ByteOrder, values any) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", kind, fortran, shape)
	file := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	file, _ = binary.Append(append(file, header...), order, values)
	return file
}

func decode(file []byte) ([]float64, error) {
	return decodeStart(bytes.NewReader(file), int64(len(file)), 3)
}

func TestStartInEveryLayout(t *testing.T) {
	want := []float64{1, 2, 3, 4, 5, 6}
	for i, file := range [][]byte{
		npyFile("<f8", "False", "(2, 3)", binary.LittleEndian, want),
		npyFile(">f8", "False", "(2, 3)", binary.BigEndian, want),
		npyFile("<f4", "True", "(2, 3)", binary.LittleEndian, []float32{1, 4, 2, 5, 3, 6}),
	} {
		if rows, err := decode(file); err != nil || !slices.Equal(rows, want) {
			t.Errorf("file %d gives %v, %v", i, rows, err)
		}
	}
}

func TestStartFaultsAreNamed(t *testing.T) {
	file := func(kind, shape string, values ...float64) []byte {
		return npyFile(kind, "False", shape, binary.LittleEndian, values)
	}
	for _, c := range []struct {
		file []byte
		want string
	}{
		{file("<f8", "(1, 2)", 1, 2), "has shape [1 2], but needs N rows of dim + 2 = 3 columns"},
		{file("<f8", "(3,)", 1, 2, 3), "has shape [3]"},
		{file("<i8", "(1, 3)", 1, 2, 3), "save float32 or float64"},
		{file("<f8", "(2, 3)", 1, 2, 3, 4, 5), "cut short"},
		{file("<f8", "(99999999999999, 3)", 1, 2, 3), "cut short"},
		{file("<f8", "(2, 3)", 1, 2, 3, 4, 5, math.NaN()), "holds NaN at [1, 2], column w1"},
		{[]byte("a,b,w1\n1,2,3\n"), "not a .npy file"},
		{[]byte("\x93NUMPY\x01\x00\x02\x00{}"), "not a .npy file"},
	} {
		if _, err := decode(c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func FuzzStart(f *testing.F) {
	f.Add(npyFile("<f4", "True", "(2, 3)", binary.LittleEndian, []float32{1, 4, 2, 5, 3, 6}))
	f.Fuzz(func(t *testing.T, file []byte) {
		if rows, err := decode(file); err == nil && (len(rows) == 0 || len(rows)%3 != 0 || slices.ContainsFunc(rows, outOfRange)) {
			t.Errorf("accepted %v", rows)
		}
	})
}
