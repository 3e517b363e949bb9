package stratify

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
)

// The labels are the exponential of twice a normal number, so there are more extreme rows than a sample has room for.
// One of them is most of the mean square, and the others must be right without it.
func TestASampleKeepsTheMeanSquareOfHeavyLabels(t *testing.T) {
	const rows, size, seeds, outlier = 20_000, 256, 50, 777
	random, x, y, want := rand.New(rand.NewPCG(1, 2)), make([]float64, rows), make([]float64, rows), 0.0
	for row := range y {
		x[row], y[row] = random.NormFloat64(), math.Exp(2*random.NormFloat64())
		if row != outlier {
			want += y[row] * y[row]
		}
	}
	y[outlier] = 1e9
	extremes := FindExtremes(x, y, 1, 1)
	if len(extremes.Rows) <= size/2 {
		t.Fatalf("only %d rows are extreme", len(extremes.Rows))
	}
	shares := make([]float64, seeds)
	for seed := range shares {
		picked, counts := extremes.Sample(y, size, uint64(seed))
		ofOutlier := 0.0
		for k, row := range picked {
			if row == outlier {
				ofOutlier += counts[k]
			} else {
				shares[seed] += counts[k] * y[row] * y[row] / want
			}
		}
		if ofOutlier != 1 || len(picked) != size {
			t.Errorf("a sample has %d rows, and counts the outlier %v times", len(picked), ofOutlier)
		}
	}
	if mean, spread := stat.MeanStdDev(shares, nil); math.Abs(mean-1) > 1e-4 || spread > 1e-3 {
		t.Errorf("the samples give %v ± %v of the mean square", mean, spread)
	}
}

func TestOnlyOddRowsAreExtreme(t *testing.T) {
	x, y := make([]float64, 1000), make([]float64, 1000)
	if rows := FindExtremes(x, y, 1, 1).Rows; rows != nil {
		t.Errorf("a constant table has the extreme rows %v", rows)
	}
	x[3], y[5] = 1, 1
	if e := FindExtremes(x, y, 1, 1); len(e.Rows) != 2 || !e.Has(3) || !e.Has(5) {
		t.Errorf("the extreme rows are %v, want 3 and 5", e.Rows)
	}
}
