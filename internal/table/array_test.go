package table

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/npy"
)

func npyFile(version byte, header string, order binary.ByteOrder, values any) string {
	file := binary.LittleEndian.AppendUint32(append([]byte(npy.Magic), version, 0), uint32(len(header)))
	if version == 1 {
		file = file[:len(file)-2]
	}
	file, _ = binary.Append(append(file, header...), order, values)
	return string(file)
}

func plainNpy(kind, shape string, values any) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n", kind, shape)
	if kind[0] == '>' {
		return npyFile(1, header, binary.BigEndian, values)
	}
	return npyFile(1, header, binary.LittleEndian, values)
}

func TestArraysInEveryLayout(t *testing.T) {
	values := []float64{1, 2, 3, 4, 5, 6}
	for i, file := range []string{
		plainNpy("<f8", "(2, 3)", values),
		plainNpy(">f8", "(2L, 3L)", values),
		plainNpy(">f4", "(2,3)", []float32{1, 2, 3, 4, 5, 6}),
		plainNpy("|u1", "(2, 3)", []uint8{1, 2, 3, 4, 5, 6}),
		plainNpy(">i2", "(2, 3)", []int16{1, 2, 3, 4, 5, 6}),
		gzipped(plainNpy("<i8", "(2, 3)", []int64{1, 2, 3, 4, 5, 6})),
		npyFile(2, `{"shape":(2,3),"descr":"<f8","fortran_order":False}`, binary.LittleEndian, values),
		npyFile(3, "{'fortran_order': True, 'shape': (2, 3), 'descr': '<f4'}\n", binary.LittleEndian,
			[]float32{1, 4, 2, 5, 3, 6}),
	} {
		got, err := parse(file, Columns{Features: []string{"x2", "x1"}})
		if err != nil || !slices.Equal(got.X, []float64{2, 1, 5, 4}) || !slices.Equal(got.Y, []float64{3, 6}) {
			t.Errorf("file %d gives %v, %v", i, got, err)
		}
	}
}

func TestALongArrayIsReadWhole(t *testing.T) {
	values := make([]float32, 7*20_000)
	for i := range values {
		values[i] = float32(i)
	}
	got, err := File{Name: save(t, plainNpy("<f4", "(20000, 7)", values))}.Array(func(int, int) error { return nil })
	if err != nil || !slices.EqualFunc(got, values, func(a float64, b float32) bool { return a == float64(b) }) {
		t.Errorf("got %d values, %v", len(got), err)
	}
}

func TestArrayFaultsAreNamed(t *testing.T) {
	six := []float64{1, 2, 3, 4, 5, math.NaN()}
	for _, c := range [][2]string{
		{plainNpy("<f8", "(2, 3)", six), "holds NaN at [1, 2]"},
		{plainNpy("<f8", "(1, 2, 3)", six), "has the shape (1, 2, 3)"},
		{plainNpy("<f8", "(0, 3)", six), "has the shape (0, 3)"},
		{plainNpy("<f8", "(6,)", six), "at least two columns"},
		{plainNpy("<c16", "(1, 3)", six), `the type "c16"`},
		{plainNpy("<f8", "(3, 3)", six[:5]), "cut short"},
		{plainNpy("<f8", "(99999999999999999999999, 3)", six), "cut short"},
		{gzipped(plainNpy("<f8", "(99999999999999999999999, 3)", six)), "too many rows"},
		{npy.Magic + "\x02\x00\xff\xff\xff\xff{", "header claims 4294967295 bytes"},
		{npy.Magic + "\x01\x00\x02\x00{}", "not a .npy file"},
	} {
		if _, err := parse(c[0], Columns{}); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want %q", err, c[1])
		}
	}
}

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestASchemaReadsNewRows(t *testing.T) {
	schema := Schema{Features: []string{"u", "v"}, Mean: []float64{1, 0}, Deviation: []float64{2, 1}}
	for _, text := range []string{
		"note,V,u\na,7,5\n", "x1,x2\n5,7\n", "x1,x2,y\n5,7,?\n", "5.0 7.0\n",
		plainNpy("<f8", "(1, 2)", []float64{5, 7}),
	} {
		if x, err := schema.Read(save(t, text), 2); err != nil || !slices.Equal(x.X, []float64{2, 7}) {
			t.Errorf("%q gives %v, %v", text, x, err)
		}
	}
	for _, text := range []string{"x1\n0.5\n3\n", "0.5\n3\n", plainNpy("<f8", "(2,)", []float64{0.5, 3})} {
		if x, err := (Schema{}).Read(save(t, text), 1); err != nil || !slices.Equal(x.X, []float64{0.5, 3}) {
			t.Errorf("%q gives %v, %v", text, x, err)
		}
	}
	for _, text := range []string{"u,w\n1,2\n", "x1,x2,x3\n1,2,3\n", "1.5\n"} {
		for _, s := range []Schema{schema, {}} {
			if x, err := s.Read(save(t, text), 2); err == nil {
				t.Errorf("%q is read as %v", text, x)
			}
		}
	}
}
