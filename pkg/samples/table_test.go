package samples_test

import (
	"slices"
	"testing"

	"github.com/meanfield/meanfield/pkg/samples"
)

// In this table x1 is the index of the row, and x2 its class. The classes have 10, 30 and 60 of the rows.
func classTable() samples.Law {
	law := samples.Law{Kind: samples.File, Dim: 2, Outputs: 3, Classes: true, Table: &samples.Table{}}
	for row := range 100 {
		class, y := []int{2, 1, 2, 0, 2, 1, 2, 2, 1, 2}[row%10], make([]float64, 3)
		y[class] = 1
		law.Table.X, law.Table.Y = append(law.Table.X, float64(row), float64(class)), append(law.Table.Y, y...)
	}
	return law
}

func TestASampleKeepsAllTheLabelsOfItsRow(t *testing.T) {
	law := classTable()
	for _, purpose := range []samples.Purpose{samples.Training, samples.HeldOut} {
		stream, err := samples.NewStream(law, 1, purpose)
		if err != nil {
			t.Fatal(err)
		}
		xs, ys := stream.Rows(7, 150)
		var want []float64
		for x := range slices.Chunk(xs, 2) {
			_, y := law.Row(int(x[0]))
			want = append(want, y...)
		}
		if len(xs) != 300 || !slices.Equal(ys, want) {
			t.Errorf("stream %d gives the labels %v, want %v", purpose, ys, want)
		}
	}
}

func TestAQuadratureKeepsTheSharesOfTheClasses(t *testing.T) {
	law := classTable()
	for seed := range uint64(20) {
		points, counts := law.Distribution().Quadrature(law.Symmetry(), 20, seed), make([]float64, 3)
		for row := range points.Rows(law.Dim) {
			class := int(points.X[2*row+1])
			counts[class] += points.Y[3*row+class]
		}
		if !slices.Equal(counts, []float64{2, 6, 12}) {
			t.Errorf("seed %d: the classes have %v of 20 rows", seed, counts)
		}
	}
}
