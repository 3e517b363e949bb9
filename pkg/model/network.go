package model

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Network is a model's particles in plain float64. It is slow, and there to be read and to be tested against.
type Network struct {
	Model *Model
	Rows  []float64 // the particles, one after another
	Steps int64     // taken so far

	sigma   func(z float64) (value, slope float64)
	xi, tau func(t float64) float64
	stream  *samples.Stream
}

// NewNetwork returns the network at step 0.
func NewNetwork(m *Model) (*Network, error) {
	err := m.Validate()
	if err != nil {
		return nil, err
	}
	shape, shapeErr := m.Activation.Shape()
	xi, xiErr := m.Xi()
	tau, tauErr := m.Tau()
	stream, streamErr := m.Samples(samples.Training)
	n := &Network{Model: m, Rows: m.StartRows(Span{To: m.N}), sigma: shape.At, xi: xi, tau: tau, stream: stream}
	return n, errors.Join(shapeErr, xiErr, tauErr, streamErr)
}

// Predict is ŷ(x).
func (n *Network) Predict(x []float64) float64 {
	total := 0.0
	for theta := range slices.Chunk(n.Rows, n.Model.Width()) {
		value, _ := n.unit(theta, x)
		total += theta[ColumnA] * value
	}
	return n.Model.Alpha() * total / float64(n.Model.N)
}

// unit is σ and σ′ at ⟨w,x⟩ + b.
func (n *Network) unit(theta, x []float64) (value, slope float64) {
	return n.sigma(floats.Dot(theta[ColumnW:], x) + theta[ColumnB])
}

// noise returns the standard normals g of the next step, laid out as the Rows. Without temperature they are 0.
func (n *Network) noise() []float64 {
	m, width := n.Model, n.Model.Width()
	g := make([]float64, len(n.Rows))
	if m.Temperature == 0 {
		return g
	}
	normals := make([]float32, (m.N/kernel.Tile+1)*width*kernel.Tile)
	kernel.Source{Seed: m.Seed, Purpose: kernel.Noise, Stream: uint64(n.Steps)}.Normals(normals, 0)
	for at := range g {
		i, column := at/width, at%width
		g[at] = float64(normals[(i/kernel.Tile*width+column)*kernel.Tile+i%kernel.Tile])
	}
	return g
}
