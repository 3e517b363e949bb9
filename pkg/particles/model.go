// Package particles trains a wide two-layer network by SGD, as a cloud of N particles θ = (a, b, w).
//
// The network predicts ŷ(x) = (1/N) Σᵢ aᵢ·σ(⟨wᵢ,x⟩+bᵢ), and step k moves the trained groups by
//
//	θᵢ ← (1 − 2λsₖ) θᵢ + 2sₖ (yₖ − ŷ(xₖ)) ∇σ*(xₖ;θᵢ) + √(4τsₖ) gᵢₖ.
//
// Particles meet only in the residual yₖ − ŷ(xₖ). A [Shard] holds some of them, an [Engine] is
// anything that holds all of them, and a [Trainer] finds the residuals that drive an Engine.
//
// A particle is written as a row of dim+2 numbers: a, b, w1 … wd.
package particles

import (
	"errors"
	"fmt"
	"slices"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/samples"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// Model is everything that decides a run. It is plain data.
type Model struct {
	Seed       uint64
	N          int
	Data       samples.Law
	Activation Activation
	Train      Groups
	Init       Init

	Epsilon     float64 // ε
	Schedule    string  // ξ(t) as a formula; empty means 1
	Batch       int     // samples a step; 0 means 1
	Decay       float64 // λ
	Temperature float64 // τ
	Steps       int64

	// The particles can be looked at after step 0, Steps, each of Stops and each multiple of Every.
	Stops []int64 // increasing
	Every int64   // 0 means none
}

// Groups says which parameters are trained.
type Groups struct{ A, B, W bool }

// Columns of a particle's row.
const (
	ColumnA = iota
	ColumnB
	ColumnW
)

// Width is the length of a particle's row.
func (m *Model) Width() int { return m.Data.Dim + ColumnW }

// Xi compiles the schedule ξ. The function is safe for concurrent use.
func (m *Model) Xi() (func(t float64) float64, error) {
	if m.Schedule == "" {
		return func(float64) float64 { return 1 }, nil
	}
	xi, err := formula.Parse(m.Schedule, "t")
	if err != nil {
		return nil, fmt.Errorf("schedule: %w", err)
	}
	if len(xi.Uses()) == 0 {
		constant := xi.At(nil)
		return func(float64) float64 { return constant }, nil
	}
	return func(t float64) float64 { return xi.At([]float64{t}) }, nil
}

// Sizes is the schedule of step sizes sₖ = ε·ξ((k+1)ε).
func (m *Model) Sizes() (sgd.Schedule, error) {
	xi, err := m.Xi()
	return sgd.Scaled{Epsilon: m.Epsilon, Xi: xi}, err
}

// Validate reports why the model cannot be trained.
func (m *Model) Validate() error {
	switch {
	case m.N < 1:
		return errors.New("there must be at least one particle")
	case !(m.Epsilon > 0):
		return errors.New("epsilon must be positive")
	case m.Batch < 0 || m.Steps < 0 || m.Every < 0 || !(m.Decay >= 0) || !(m.Temperature >= 0):
		return errors.New("batch, steps, every, decay and temperature cannot be negative")
	case !slices.IsSorted(m.Stops):
		return errors.New("stops must increase")
	}
	_, err := m.Xi()
	return errors.Join(err, m.Data.Validate(), m.Activation.Validate(), m.Init.validate(m.N, m.Width()))
}

// StopAfter returns the first step after the given one at which the particles can be looked at.
func (m *Model) StopAfter(step int64) int64 {
	next := m.Steps
	if i, _ := slices.BinarySearch(m.Stops, step+1); i < len(m.Stops) {
		next = min(next, m.Stops[i])
	}
	if m.Every > 0 {
		next = min(next, (step/m.Every+1)*m.Every)
	}
	return next
}

func (m *Model) batch() int { return max(m.Batch, 1) }
