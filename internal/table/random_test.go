package table

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// randomFile writes a small table with a random separator, decimal mark, title and column of text.
func randomFile(r *rand.Rand) (text string, want Columns, values []float64) {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	separator, mark, whole := pick(",", ", ", ";", "\t", "|"), pick(".", ","), r.IntN(3) == 0
	if separator[0] == ',' {
		mark = "."
	}
	names := []string{"area", "living room", "2nd floor", "price"}[r.IntN(3):]
	want = Columns{Features: names[:len(names)-1], Targets: []string{"price"}}
	notes := r.IntN(2*len(names) + 1) // the place of a column of text, if it is within the row
	line := func(cells []string, note string) string {
		if notes <= len(names) {
			cells = slices.Insert(slices.Clone(cells), notes, note)
		}
		return strings.Join(cells, separator) + "\n"
	}
	text = pick("", "", "Homes sold\n", "Homes sold, by area, and by floor in 2024\n\n", "Sold,2024\n\n")
	text += line(names, "note")
	for range 1 + r.IntN(8) {
		var cells []string
		for range names {
			v := float64(r.IntN(20_000) - 5000)
			if !whole {
				v /= 100
			}
			values = append(values, v)
			cells = append(cells, strings.Replace(strconv.FormatFloat(v, 'f', -1, 64), ".", mark, 1))
		}
		text += line(cells, pick("", "Y", "price", "flat 3 of 4", "12", `"a, b; c"`, "n/a"))
	}
	return text, want, values
}

func TestRandomTablesAreReadWhole(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		text, want, values := randomFile(r)
		got, err := parse(text, want)
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		var read []float64
		for i, y := range got.Y {
			read = append(append(read, got.X[i*len(got.Features):][:len(got.Features)]...), y)
		}
		if !slices.Equal(read, values) {
			t.Errorf("%q is read as %v", text, read)
		}
	}
}
