package canonical

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

func TestADigestOutlivesItsType(t *testing.T) {
	type before struct {
		Size int
		Name string
	}
	type Part struct{ Name string }
	type after struct {
		Added []float64
		Part
		Size     int64
		note     string
		Callback func()
	}
	sum := sha256.Sum256([]byte(".Name=\"a\"\n.Size=3"))
	want := fmt.Sprintf("%x", sum[:8])
	for _, value := range []any{
		before{3, "a"},
		&after{Added: []float64{}, Part: Part{"a"}, Size: 3, note: "b", Callback: func() {}},
	} {
		if got := Digest(value); got != want {
			t.Errorf("%+v has the digest %s, want %s", value, got, want)
		}
	}
}

func TestDifferentValuesHaveDifferentDigests(t *testing.T) {
	type point struct{ X, Y int }
	type settings struct {
		Seed   *uint64
		On     bool
		Rows   []float64
		Points []point
		Knots  [][2]float64
		Names  map[string]string
	}
	long := make([]float64, 2*longArray)
	var memo Memo
	seen := map[string]int{}
	for i, value := range []settings{
		{}, {Seed: new(uint64)}, {On: true}, {Rows: []float64{0}}, {Rows: long}, {Rows: long[:longArray]},
		{Points: []point{{}}}, {Points: []point{{X: 1}}}, {Points: []point{{Y: 1}}}, {Points: []point{{}, {X: 1}}},
		{Knots: [][2]float64{{0, 1}}}, {Knots: [][2]float64{{1, 0}}},
		{Names: map[string]string{"a": ""}}, {Names: map[string]string{"a": "b"}},
	} {
		digest := memo.Digest(value)
		if earlier, found := seen[digest]; found {
			t.Errorf("values %d and %d share a digest", earlier, i)
		}
		seen[digest] = i
	}
}
