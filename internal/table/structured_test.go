package table

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func structuredNpy(version byte, fields string, rows int, values any) string {
	header := fmt.Sprintf("{'descr': [%s], 'fortran_order': False, 'shape': (%d,), }\n", fields, rows)
	return npyFile(version, header, binary.LittleEndian, values)
}

func TestFieldsAreColumns(t *testing.T) {
	type record struct {
		Short   float32
		Padding [3]byte
		Big     [2]byte
		Day     int64
		Class   [2]rune
		Text    [4]byte
	}
	values := []record{
		{Short: 0.1, Big: [2]byte{0xff, 0xfe}, Class: [2]rune{'ñ', 'o'}, Text: [4]byte{'1', '.', '5'}},
		{Short: 3, Big: [2]byte{1, 0}, Class: [2]rune{'M'}, Text: [4]byte{'T', 'r', 'u', 'e'}},
	}
	const fields = `('%s', '<f4'), ('', '|V3'), ("it's\n\u20ac", '>i2'), ('\'shape\': (9,)', '<M8[ns]'), ` +
		`('kind', '<U2'), ('0', '|S4')`
	for version, name := range map[byte]string{1: "gr\xf6\xdfe", 2: `gr\xf6\xdfe`, 3: "größe"} {
		want := Columns{Targets: []string{"kind"}, Features: []string{"0", "it's €", "größe"}, Classes: true}
		got, err := parse(structuredNpy(version, fmt.Sprintf(fields, name), 2, values), want)
		if err != nil || !slices.Equal(got.X, []float64{1.5, -2, 0.1, 1, 256, 3}) ||
			!slices.Equal(got.Y, []float64{1, 0}) || !slices.Equal(got.Classes, []string{"M", "ño"}) {
			t.Errorf("version %d gives %#v, %v", version, got, err)
		}
	}
}

func TestAPairGivesItsFeaturesFirstWhereverTheTrainingTableHadItsTarget(t *testing.T) {
	training := Schema{Features: []string{"p", "q"}, Layout: []string{"label", "p", "q"}, Targets: []string{"label"}}
	for _, x := range []string{`('x', '<f8', (2,))`, `('0', '<f8'), ('1', '<f8')`, `('p', '<f8'), ('q', '<f8')`} {
		got, err := parse(structuredNpy(3, x+`, (('target', 'y'), '<f8')`, 1, []float64{1, 2, 3}), training.Like())
		if err != nil || !slices.Equal(got.X, []float64{1, 2}) || got.Y[0] != 3 {
			t.Errorf("%s gives %#v, %v", x, got, err)
		}
	}
}

func TestStructuredTestRowsAreReadAsTheTrainingRowsWere(t *testing.T) {
	chosen := Schema{Features: []string{"x2", "x1"}, Layout: []string{"x1", "x2", "y"}, Targets: []string{"y"}}
	wider := Schema{Features: []string{"q", "p"}, Layout: []string{"id", "p", "q", "y"}, Targets: []string{"y"}}
	const x, y = `('x', '<f8', (2,))`, `(('target', 'y'), '<f8')`
	for _, c := range []struct {
		training Schema
		fields   string
		values   []float64
	}{
		{chosen, x + ", " + y, []float64{1, 2, 3}},
		{chosen, `('0', '<f8'), ('1', '<f8'), ` + y, []float64{1, 2, 3}},
		{wider, x + ", " + y, []float64{1, 2, 3}},
		{chosen, `('y', '<f8'), ` + x, []float64{3, 1, 2}},
	} {
		got, err := parse(structuredNpy(3, c.fields, 1, c.values), c.training.Like())
		if err != nil || !slices.Equal(got.X, []float64{2, 1}) || got.Y[0] != 3 {
			t.Errorf("%s against %q gives %#v, %v", c.fields, c.training.Layout, got, err)
		}
	}
}

func TestFaultsOfStructuredArraysAreNamed(t *testing.T) {
	const two = `('u', '<f8'), ('v', '<f8')`
	four := []float64{1, 2, math.NaN(), 4}
	for _, c := range [][2]string{
		{structuredNpy(3, two, 2, four), `row 1 (counted from 0), column "u": the value is missing`},
		{structuredNpy(3, two, 1<<40, four), "cut short"},
		{structuredNpy(3, two, 0, four), "needs a list of rows"},
		{structuredNpy(3, `('u', '<f8'), ('u', '<f8'), ('v', '<f8')`, 1, four), "both named"},
		{structuredNpy(3, `('u', '<c16'), ('v', '<f8')`, 1, four), `its type is "c16"`},
		{structuredNpy(3, `('u', '|O'), ('v', '<f8')`, 1, four), "must be numbers, text"},
		{structuredNpy(3, `('u', '<f8', (100001,))`, 1, make([]float64, 100_001)), "passes the limit"},
		{structuredNpy(3, `('u', '|S1'), ('v', '|S1')`, 1, []byte("1M")), ErrText.Error()},
	} {
		if _, err := parse(c[0], Columns{}); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want %q", err, c[1])
		}
	}
}
