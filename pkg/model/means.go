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

// The variables of a mean over particles: ‖w‖, ‖w‖², and then the particle's row. With several outputs, a formula
// reads a1 … ak from there, and a is their mean.
const (
	VariableNorm = iota
	VariableNorm2
	VariableRow
)

// The variables of a mean over the data with one output: y, ŷ(x), and then x. [Model.DataVariables] gives them for any
// number of outputs.
const (
	VariableY = iota
	VariablePrediction
	VariableX
)

// Means lists the means over particles that are observed: the standard ones, and then the model's own.
func (m *Model) Means() []Mean { return slices.Concat(StandardMeans, m.ParticleMeans) }

// CompileMeans compiles the formulas of Means. Layout.MeanVariables gives their variables.
func (m *Model) CompileMeans() ([]*formula.Formula, error) {
	return compileMeans(m.Means(), []formula.Variable{
		{Name: "norm"},
		{Name: "norm2"},
		{Name: "a", Dim: m.Outputs(), Averaged: true},
		{Name: "b"},
		{Name: "w", Dim: max(m.Data.Dim, 1)},
	})
}

// CompileDataMeans compiles the formulas of DataMeans. With several outputs, they must say which y or prediction they
// read.
func (m *Model) CompileDataMeans() ([]*formula.Formula, error) {
	k := m.Outputs()
	return compileMeans(m.DataMeans, []formula.Variable{
		{Name: "y", Dim: k, Averaged: k == 1},
		{Name: "prediction", Dim: k, Averaged: k == 1},
		{Name: "x", Dim: max(m.Data.Dim, 1)},
	})
}

// DataVariables says where y, ŷ(x) and x lie among the variables of a mean over the data.
func (m *Model) DataVariables() (y, prediction, x Span) {
	k := m.Outputs()
	return Span{To: k}, Span{From: k, To: 2 * k}, Span{From: 2 * k, To: 2*k + m.Data.Dim}
}

// MeanVariables appends to dst the variables that a mean reads of a particle.
func (l Layout) MeanVariables(dst, row []float64) []float64 {
	w := l.W.Of(row)
	norm2 := floats.Dot(w, w)
	return append(append(dst, math.Sqrt(norm2), norm2), row...)
}

func compileMeans(means []Mean, variables []formula.Variable) ([]*formula.Formula, error) {
	formulas := make([]*formula.Formula, len(means))
	for i, mean := range means {
		compiled, err := formula.ParseVariables(mean.Formula, variables...)
		if err != nil {
			return nil, fmt.Errorf("the mean %s: %w", mean.Name, err)
		}
		formulas[i] = compiled
	}
	return formulas, nil
}
