package measure

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"
)

func TestDensityOfTheNormalLaw(t *testing.T) {
	h := quantiles(20_000, distuv.UnitNormal.Quantile).Density()
	edges := h.Edges()
	for i, height := range h.Heights() {
		if want := distuv.UnitNormal.Prob((edges[i] + edges[i+1]) / 2); math.Abs(height-want) > 0.002 {
			t.Errorf("the density near %v is %v, want %v", edges[i], height, want)
		}
	}
}

func TestDensityKeepsAnAtomSharp(t *testing.T) {
	h := must(NewLaw(append(normals(1, 8000), make([]float64, 2000)...), nil)).Density()
	near(t, "mass", floats.Sum(h.Mass), 1, 0.001)
	near(t, "the atom's bin", floats.Max(h.Mass), 0.215, 0.03)
}

func TestBarsHoldEveryValue(t *testing.T) {
	for _, values := range [][]float64{{2}, {0, 0}, {-1, 1}, normals(1, 800)} {
		h := must(NewLaw(values, nil)).Bars(len(values))
		near(t, "mass", floats.Sum(h.Mass), 1, 1e-5)
		if !(h.Lo < h.Hi) {
			t.Errorf("the bars reach from %v to %v", h.Lo, h.Hi)
		}
	}
}

func TestGridKeepsMassAndMean(t *testing.T) {
	x, y := normals(1, 5000), normals(2, 5000)
	_, weights := wave(5000, 1)
	floats.AddConst(3, x)
	floats.AddConst(-20, y)
	g := NewGrid(x, y, weights)
	var meanX, meanY float64
	for at, mass := range g.Mass {
		meanX, meanY = meanX+mass*g.X[at%len(g.X)], meanY+mass*g.Y[at/len(g.X)]
	}
	near(t, "mass", floats.Sum(g.Mass), 1, 0.002)
	near(t, "mean x", meanX, floats.Dot(x, weights)/floats.Sum(weights), 0.002)
	near(t, "mean y", meanY, floats.Dot(y, weights)/floats.Sum(weights), 0.002)
	near(t, "mass of one point", floats.Sum(NewGrid([]float64{1}, []float64{0}, nil).Mass), 1, 0.002)
}

// A coordinate that has not moved yet is constant, or constant but for rounding, and may have any size.
func TestEveryLawCanBeDrawn(t *testing.T) {
	sizes := rapid.SampledFrom([]float64{0, 5e-324, 1e-200, 1e-16, 1e-9, 0.1, 1, 1.5, 1e9, 1e149})
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.SampledFrom([]int{1, 2, 7, 300, 4100}).Draw(t, "n")
		x, y := normals(1, n), normals(2, n)
		floats.Scale(sizes.Draw(t, "spread"), x)
		floats.AddConst(sizes.Draw(t, "centre"), x)
		_, weights := wave(n, 1)
		floats.Scale(max(sizes.Draw(t, "weight"), 1e-300), weights)

		law, grid := must(Condense(x, weights)), NewGrid(x, y, weights)
		for _, h := range []Histogram{law.Bars(n), law.Density()} {
			if slices.ContainsFunc(h.Heights(), notFinite) || math.Abs(floats.Sum(h.Mass)-1) > 0.002 {
				t.Fatalf("the histogram is %v", h)
			}
		}
		if slices.ContainsFunc(grid.X, notFinite) || !(math.Abs(floats.Sum(grid.Mass)-1) < 0.01) {
			t.Fatalf("the grid has the mass %v on %v", floats.Sum(grid.Mass), grid.X)
		}
	})
}
