package model

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Network is a model's particles in plain float64. It defines the step: the plain engine is made of it, and the faster
// engines are tested against it.
type Network struct {
	Model *Model
	Rows  []float64 // the particles, one after another
	Steps int64     // taken so far

	first   int // the index of the first of Rows among the model's particles, which decides its noise
	layout  Layout
	rates   []float64 // η for each column
	sigma   Shape
	xi, tau func(t float64) float64
	stream  *samples.Stream
}

// NewNetwork returns the network at step 0.
func NewNetwork(m *Model) (*Network, error) {
	n, err := NewEmptyNetwork(m)
	if err != nil {
		return nil, err
	}
	n.Rows = m.StartRows(Span{To: m.N})
	return n, nil
}

// NewEmptyNetwork returns a network with no Rows, for a caller that holds the particles itself and moves them by Part.
func NewEmptyNetwork(m *Model) (*Network, error) {
	err := m.Validate()
	if err != nil {
		return nil, err
	}
	shape, shapeErr := m.Activation.Shape()
	xi, xiErr := m.Xi()
	tau, tauErr := m.Tau()
	stream, streamErr := m.Samples(samples.Training)
	n := &Network{Model: m, layout: m.Layout(), sigma: shape, xi: xi, tau: tau, stream: stream}
	if m.Temperature == 0 {
		n.tau = func(float64) float64 { return 0 } // whatever the formula of the cooling gives
	}
	for column := range m.Width() {
		n.rates = append(n.rates, m.Rate(column))
	}
	return n, errors.Join(shapeErr, xiErr, tauErr, streamErr)
}

// Part returns a network of the given rows, which are the model's particles from index first on, after n.Steps steps.
// Parts can Move concurrently. They cannot Step or Predict, since ŷ needs all the particles.
func (n *Network) Part(first int, rows []float64) *Network {
	part := *n
	part.first, part.Rows = first, rows
	return &part
}

// Predict is ŷ(x) for a model with one output.
func (n *Network) Predict(x []float64) float64 { return n.Predictions(x)[0] }

// Predictions returns ŷ(x) for each x of some samples that lie one after another.
func (n *Network) Predictions(xs []float64) []float64 {
	predictions := n.Sums(xs)
	for i, sum := range predictions {
		predictions[i] = n.Model.Alpha() * sum / float64(n.Model.N)
	}
	return predictions
}

// Sums returns Σᵢ aᵢ·σ(⟨wᵢ,x⟩ + bᵢ) over the Rows, for each x of some samples that lie one after another.
func (n *Network) Sums(xs []float64) []float64 {
	dim, outputs := n.layout.W.Len(), n.layout.A.Len()
	sums, units := make([]float64, len(xs)/dim*outputs), make([]float64, len(xs)/dim)
	for theta := range slices.Chunk(n.Rows, n.layout.Width()) {
		a, b, w := n.layout.Split(theta)
		for k := range units {
			units[k] = floats.Dot(w, xs[k*dim:][:dim]) + b[0]
		}
		n.sigma.apply(units)
		for c, weight := range a {
			for k, unit := range units {
				sums[k*outputs+c] += weight * unit
			}
		}
	}
	return sums
}

// activate returns σ and σ′ at ⟨w,x⟩ + b.
func (n *Network) activate(theta, x []float64) (value, slope float64) {
	_, b, w := n.layout.Split(theta)
	return n.sigma.At(floats.Dot(w, x) + b[0])
}

// noise gives the standard normals g of the next step for row i. Without temperature they are 0.
func (n *Network) noise() func(i int) []float64 {
	m := n.Model
	if m.Temperature == 0 {
		zeros := make([]float64, m.Width())
		return func(int) []float64 { return zeros }
	}
	normals := normalRows(kernel.Source{Seed: m.Seed, Purpose: kernel.Noise, Stream: uint64(n.Steps)}, m.Width())
	return func(i int) []float64 { return normals(n.first + i) }
}

// normalRows gives a row of standard normals for each particle, which is valid until the next call. The generator makes
// them for a tile of particles at a time and column by column, since that is how the vector kernels read them.
func normalRows(source kernel.Source, width int) func(particle int) []float64 {
	normals, row, tile := make([]float32, width*kernel.Tile), make([]float64, width), -1
	return func(particle int) []float64 {
		if particle/kernel.Tile != tile {
			tile = particle / kernel.Tile
			source.Normals(normals, uint64(tile*width))
		}
		for column := range row {
			row[column] = float64(normals[column*kernel.Tile+particle%kernel.Tile])
		}
		return row
	}
}
