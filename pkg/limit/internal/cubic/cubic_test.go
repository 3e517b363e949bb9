package cubic

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/sobol"
)

// The first three columns are the variables themselves, which cubics hold exactly.
func curved(x, sign, y float64) float64 { return sign*math.Tanh(2*x) + math.Sin(x+y) }

var example = Function{
	Signs: []bool{false, true, false}, Times: 1, Width: 4,
	At: func(points [][]float64) ([][]float64, error) {
		var rows []float64
		for _, p := range points {
			rows = append(rows, p[0], p[1], p[2], curved(p[0], p[1], p[2]))
		}
		return [][]float64{rows}, nil
	},
}

func TestTheEstimateCoversTheErrorOfTheDraws(t *testing.T) {
	const n = 1 << 14
	for _, aim := range []float64{1e-2, 1e-5} {
		g, err := Fit(example, aim, 1<<20)
		if err != nil || !(g.RelativeError <= aim) {
			t.Fatalf("aiming at %g: %v, and an error of %g", aim, err, g.RelativeError)
		}
		rows, weights := make([]float64, n*g.Width), make([]float64, n)
		g.NewSampler(4096).Draw(rows, weights, sobol.Points(0, n, 3, 0), 0)
		errors, squares := make([]float64, n), make([]float64, n)
		for i := range n {
			row := rows[i*g.Width:]
			errors[i], squares[i] = math.Abs(row[3]-curved(row[0], row[1], row[2])), row[2]*row[2]
		}
		if got := stat.Mean(errors, weights); got > g.Errors[0] || got < g.Errors[0]/10 {
			t.Errorf("the mean error is %g, and its estimate %g", got, g.Errors[0])
		}
		if got := stat.Mean(squares, weights); math.Abs(got-1) > 1e-3 {
			t.Errorf("a standard normal variable has the mean square %g", got)
		}
	}
}

func TestATinyBudgetGivesNoGrid(t *testing.T) {
	g, err := Fit(example, 1e-3, 100)
	if err != nil || !math.IsInf(g.RelativeError, 1) {
		t.Errorf("got %v, and an error of %g", err, g.RelativeError)
	}
}
