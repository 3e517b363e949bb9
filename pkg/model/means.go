package model

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/formula"
)

// Mean is the mean of a formula, over the particles or over the data.
type Mean struct {
	Name    string // its column in the CSV files
	Formula string
	Symbol  string `json:",omitzero"` // how figures show it; empty means by its name
}

// StandardMeans are observed in every run and in every limit. Engines, solvers, files and figures all go by this list.
var StandardMeans = []Mean{
	{Name: "mean_norm", Formula: "norm", Symbol: "E‖w‖"},
	{Name: "mean_norm2", Formula: "norm2", Symbol: "E‖w‖²"},
	{Name: "mean_a", Formula: "a", Symbol: "E a"},
	{Name: "mean_b", Formula: "b", Symbol: "E b"},
	{Name: "mean_w1", Formula: "w1", Symbol: "E w₁"},
}

// The variables of a mean over particles: ‖w‖, ‖w‖², and then the particle's row.
const (
	VariableNorm = iota
	VariableNorm2
	VariableRow
)

// The variables of a mean over the data: y, ŷ(x), and then x.
const (
	VariableY = iota
	VariablePrediction
	VariableX
)

// Means lists the means over particles that are observed: the standard ones, and then the model's own.
func (m *Model) Means() []Mean { return slices.Concat(StandardMeans, m.ParticleMeans) }

// CompileMeans compiles the formulas of Means. MeanVariables gives their variables.
func (m *Model) CompileMeans() ([]*formula.Formula, error) {
	return compileMeans(m.Means(), "w", m.Data.Dim, "norm", "norm2", "a", "b")
}

// CompileDataMeans compiles the formulas of DataMeans.
func (m *Model) CompileDataMeans() ([]*formula.Formula, error) {
	return compileMeans(m.DataMeans, "x", m.Data.Dim, "y", "prediction")
}

// MeanVariables appends to dst the variables that a mean reads of a particle.
func MeanVariables(dst, row []float64) []float64 {
	w := layoutOf(row).W.Of(row)
	norm2 := floats.Dot(w, w)
	return append(append(dst, math.Sqrt(norm2), norm2), row...)
}

func compileMeans(means []Mean, vector string, dim int, names ...string) ([]*formula.Formula, error) {
	formulas := make([]*formula.Formula, len(means))
	for i, mean := range means {
		compiled, err := formula.ParseVector(mean.Formula, vector, max(dim, 1), names...)
		if err != nil {
			return nil, fmt.Errorf("the mean %s: %w", mean.Name, err)
		}
		formulas[i] = compiled
	}
	return formulas, nil
}
