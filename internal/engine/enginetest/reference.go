package enginetest

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

// Tolerance is the most RelativeError that an engine may have.
const Tolerance = 1e-4

// PlainSGD returns the particles after all the steps of model.Network. The plain engine runs the same Move, so for that
// engine this checks only tiles, tries and state. Move itself is checked against finite differences in package model,
// and against the vector kernels, which share no code with it.
func PlainSGD(m *model.Model) []float64 {
	network := Must(model.NewNetwork(m))
	for range m.Steps {
		network.Step()
	}
	return network.Rows
}

func distances(a, b []float64, width int) (each []float64) {
	for at := 0; at < len(a); at += width {
		each = append(each, floats.Distance(a[at:at+width], b[at:at+width], 2))
	}
	return each
}

// A particle whose z lies within rounding of a kink may take a step with the other slope. So with a kinked unit,
// some outliers are let off: but not so many in one tile that a fault of the engine could pass for them.
const (
	outlierShare     = 0.01
	mostTileOutliers = 6
)

// RelativeError is the worst particle's error over the mean distance moved, once the outliers of a kinked unit
// are left out. It is +Inf if any number is not finite.
func RelativeError(m *model.Model, got, want []float64) float64 {
	moved := floats.Sum(distances(want, m.StartRows(model.Span{To: m.N}), m.Width())) / float64(m.N)
	errors := distances(got, want, m.Width())
	if total := floats.Sum(errors); math.IsNaN(total) || math.IsInf(total, 0) {
		return math.Inf(1)
	}
	worst := slices.Max(errors)
	if len(Must(m.Activation.Shape()).Kinks) > 0 {
		worst = worstBut(errors, min(1+int(outlierShare*float64(m.N)), m.N/2))
		for tile := range slices.Chunk(errors, kernel.Tile) {
			worst = max(worst, worstBut(tile, mostTileOutliers))
		}
	}
	if worst == 0 {
		return 0
	}
	return worst / moved
}

// worstBut is the largest error once so many are left out.
func worstBut(errors []float64, outliers int) float64 {
	if outliers >= len(errors) {
		return 0
	}
	return slices.Sorted(slices.Values(errors))[len(errors)-1-outliers]
}
