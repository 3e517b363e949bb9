// Package model says what is trained, as plain data, and trains it in the plainest way.
//
// A [Model] is a law of data, an [Activation], a start and a rule for the step. Its network has N particles
// θ = (a, b, w), each written as a row a1 … ak, b, w1 … wd, and predicts
//
//	ŷ(x) = α·(1/N) Σᵢ σ*(x;θᵢ),    σ*(x;θ) = a·σ(⟨w,x⟩ + b).
//
// The number k of outputs is 1, unless the data are a table with several labels in a row. Labels, predictions and
// residuals come in lists that have k consecutive numbers for each sample.
//
// [Network.Step] is one step of SGD in float64, written as the formula is. Read it first: the plain engine of package
// particles runs this very code, and the vector and GPU engines are tested against it.
package model

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/samples"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// Model is everything that decides a run. The zero value of an optional field is its default.
type Model struct {
	Seed       uint64  // decides the samples, the start and the noise
	SampleSeed *uint64 `json:",omitzero"` // if set, decides the samples in place of Seed

	N           int
	Data        samples.Law
	Activation  Activation
	Train       Groups
	Init        Init
	Loss        Loss    `json:",omitzero"`
	OutputScale float64 `json:",omitzero"` // α; 0 means 1
	Sphere      float64 `json:",omitzero"` // the radius at which ‖w‖ is kept; 0 leaves w free

	Epsilon     float64 // ε
	Schedule    string  // ξ(t) as a formula; empty means 1
	Rates       Rates   `json:",omitzero"`
	Batch       int     // samples a step; 0 means 1
	Decay       float64 // λ
	Temperature float64 // τ, before Cooling
	Cooling     string  `json:",omitzero"` // a formula in t that multiplies Temperature; empty means 1
	Steps       int64

	// The particles can be read after step 0, Steps, each of Stops and each multiple of Every.
	Stops []int64 // increasing
	Every int64   // 0 means none

	ParticleMeans []Mean `json:",omitzero"` // observed beside the StandardMeans
	DataMeans     []Mean `json:",omitzero"`

	Blocks Blocks `json:",omitzero"`
}

// Blocks says how the faster engines group the steps, which changes a run only by rounding. What is 0 is chosen by a
// model of the CPU's costs, and another release may choose otherwise.
type Blocks struct {
	// Steps are applied to w together. Engines take fewer if they have no blocks that long for the model.
	Steps int64
	// PilotStride is how far apart the slabs lie that forecast the next block's residuals.
	PilotStride int
}

// Groups says which parameters are trained.
type Groups struct{ A, B, W bool }

// Rates holds the factor η on the step size of each group. A rate of 0 means 1.
type Rates struct{ A, B, W float64 }

// Columns of the row of a particle that has one output. [Layout] gives them for any number of outputs.
const (
	ColumnA = iota
	ColumnB
	ColumnW
)

// Outputs is the number of entries of a, y and ŷ.
func (m *Model) Outputs() int { return m.Data.OutputCount() }

// Width is the length of a particle's row.
func (m *Model) Width() int { return m.Layout().Width() }

// Alpha is the output scale α.
func (m *Model) Alpha() float64 { return cmp.Or(m.OutputScale, 1) }

// BatchSize is the number of samples in a step.
func (m *Model) BatchSize() int { return max(m.Batch, 1) }

// ResidualsPerStep is the number of residuals that decide a step: one for each output of each sample.
func (m *Model) ResidualsPerStep() int { return m.BatchSize() * m.Outputs() }

// GroupRates returns η for a, b and w, with 0 for a group that is not trained.
func (m *Model) GroupRates() Rates {
	of := func(trained bool, rate float64) float64 {
		if !trained {
			return 0
		}
		return cmp.Or(rate, 1)
	}
	return Rates{A: of(m.Train.A, m.Rates.A), B: of(m.Train.B, m.Rates.B), W: of(m.Train.W, m.Rates.W)}
}

// Rate is η for a column of a particle's row, and 0 if that column is not trained.
func (m *Model) Rate(column int) float64 {
	l, rates := m.Layout(), m.GroupRates()
	switch {
	case l.A.Contains(column):
		return rates.A
	case l.B.Contains(column):
		return rates.B
	}
	return rates.W
}

// Samples opens one of the model's streams of samples.
func (m *Model) Samples(purpose samples.Purpose) (*samples.Stream, error) {
	return samples.NewStream(m.Data, *cmp.Or(m.SampleSeed, &m.Seed), purpose)
}

// Xi compiles the schedule ξ. The function is safe for concurrent use.
func (m *Model) Xi() (func(t float64) float64, error) { return inTime("schedule", 1, m.Schedule) }

// Tau compiles the temperature τ. The function is safe for concurrent use.
func (m *Model) Tau() (func(t float64) float64, error) {
	return inTime("temperature", m.Temperature, m.Cooling)
}

// timeRounding bounds how far, relative to its size, rounding moves the time kε of a step.
const timeRounding = 1e-14

// inTime compiles a factor times a formula in t.
func inTime(name string, factor float64, text string) (func(t float64) float64, error) {
	f, err := formula.Parse(cmp.Or(text, "1"), "t")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(f.Uses()) == 0 {
		constant := factor * f.At(nil)
		return func(float64) float64 { return constant }, nil
	}
	return func(t float64) float64 {
		value := f.At([]float64{t})
		// A formula such as 1 − t/3 ends at 0, and a time that was rounded up may fall just past that end.
		if !(value >= 0) && f.At([]float64{t * (1 - timeRounding)}) >= 0 {
			return 0
		}
		return factor * value
	}, nil
}

// Sizes is the schedule of step sizes ε·ξ((k+1)ε), before the Rates.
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
	case m.Batch < 0 || m.Steps < 0 || m.Every < 0:
		return errors.New("batch, steps and every cannot be negative")
	case m.Blocks.Steps < 0 || m.Blocks.PilotStride < 0:
		return errors.New("the length of a block and the pilot's stride cannot be negative")
	case !slices.IsSorted(m.Stops):
		return errors.New("stops must increase")
	case m.Init.Mirror && m.N%2 != 0:
		return errors.New("a mirrored start needs an even number of particles")
	case m.Init.Rows != nil && len(m.Init.Rows) != m.N*m.Width():
		return fmt.Errorf("the start has %d numbers, not %d × %d", len(m.Init.Rows), m.N, m.Width())
	}
	return m.ValidateLimit()
}

// ValidateLimit is Validate for what remains of the model as N → ∞ and ε → 0.
func (m *Model) ValidateLimit() error {
	switch {
	case !(m.Decay >= 0 && m.Temperature >= 0):
		return errors.New("decay and temperature cannot be negative")
	case !(m.OutputScale >= 0 && m.Sphere >= 0 && m.Rates.A >= 0 && m.Rates.B >= 0 && m.Rates.W >= 0):
		return errors.New("the output scale, the sphere's radius and the rates cannot be negative")
	case m.Sphere > 0 && !m.Train.W:
		return errors.New("only a w that is trained can be kept on a sphere")
	}
	if err := m.Data.Validate(); err != nil {
		return err // the other checks go by the sizes of the data
	}
	_, scheduleErr := m.Xi()
	_, coolingErr := m.Tau()
	_, meansErr := m.CompileMeans()
	_, dataMeansErr := m.CompileDataMeans()
	return errors.Join(scheduleErr, coolingErr, meansErr, dataMeansErr,
		m.Activation.Validate(), m.Loss.validate(m.Data), m.validateStart())
}

// StopAfter returns the first step after the given one at which the particles can be read.
func (m *Model) StopAfter(step int64) int64 {
	next := m.Steps
	i, _ := slices.BinarySearch(m.Stops, step+1)
	if i < len(m.Stops) {
		next = min(next, m.Stops[i])
	}
	if m.Every > 0 {
		next = min(next, (step/m.Every+1)*m.Every)
	}
	return next
}
