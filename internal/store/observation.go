package store

import (
	"cmp"
	"slices"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/measure"
)

// Observation is a network at one observed time.
type Observation struct {
	Step    int64           `json:"step"`
	T       float64         `json:"t"`
	Records observe.Records `json:"records"`
	// NoSpread says that it was compared with a limit whose predicted variances the experiment had declined.
	NoSpread bool `json:"no_spread,omitempty"`
	// Traced is the number of particles over which the coupling was taken.
	Traced int `json:"traced,omitempty"`
	// FlowNoise is 0 unless the population flow had too few samples. It is then the error that they leave in a
	// particle, as a share of the finite-N term.
	FlowNoise float64 `json:"flow_noise,omitempty"`

	// The rest is for figures. It is kept at some times of a single run, and not in sweeps.

	// Bars has a histogram for each of the limit's Coordinates, or for ‖w‖ alone without a limit.
	Bars  []measure.Histogram `json:"bars,omitempty"`
	Cloud [][2]float64        `json:"cloud,omitempty"` // the first particles, in the limit's Plane
	// Particles has the first particles as rows a, b, ‖w‖, w1 and perhaps w2. Tracers has their tracers likewise.
	// With several outputs, ‖a‖ stands for a.
	Particles [][]float64 `json:"particles,omitempty"`
	Tracers   [][]float64 `json:"tracers,omitempty"`
	// Prediction and LimitPrediction have ŷ on the grid of the run's Domain.
	Prediction      []float64 `json:"prediction,omitempty"`
	LimitPrediction []float64 `json:"limit_prediction,omitempty"`
}

// Compared reports whether the network was set against its limit.
func (o *Observation) Compared() bool { return o.Records.Has(observe.RiskGap) }

// Domain is the line or plane on which predictions are kept, where the data have one or two features.
type Domain struct {
	Names  []string    `json:"names"`
	Axes   [][]float64 `json:"axes"`             // the grid, in the user's units; the first axis runs fastest
	Target []float64   `json:"target,omitempty"` // a formula's values on the grid
	Rows   [][]float64 `json:"rows,omitempty"`   // some rows of a file: the features, then y
	// Outputs names the targets or the classes, if there are several. A y and a ŷ have a number for each.
	Outputs []string `json:"outputs,omitempty"`
}

// Limit is the solution at N = ∞, ε = 0.
type Limit struct {
	Key       string  `json:"key"`
	Solver    string  `json:"solver"`
	Tolerance float64 `json:"tolerance"`       // as asked for; the records say what was reached
	Converged bool    `json:"converged"`       // the tolerance was reached
	Trial     bool    `json:"trial,omitempty"` // the tolerance is a tenth of a small run's own scatter
	Own       bool    `json:"own,omitempty"`   // it is the flow of the particles in init.file
	Seconds   float64 `json:"seconds"`
	// Bottleneck says what keeps the errors from being smaller. Converted limits have none.
	Bottleneck limit.Bottleneck `json:"bottleneck,omitzero"`
	// Horizon, if positive, is the time after which the states only repeat. Only converted limits have one.
	Horizon float64 `json:"horizon,omitempty"`
	// Setting holds the swept values that tell it from the other limits of a KindLimit folder.
	Setting string `json:"-"`
	// Settings are those of the first run that uses the limit. They are set in Results.
	Settings *Settings `json:"-"`
	// Coordinates are the scalars whose laws are compared: ‖w‖, then the reduced coordinates.
	Coordinates []observe.Coordinate `json:"coordinates"`
	// Plane holds the two axes of the clouds. It is empty unless the reduced space is a plane.
	Plane  []observe.Coordinate `json:"plane,omitempty"`
	States []LimitState         `json:"states"`
}

// Times lists the times of a limit, which may be nil. They are those of all the runs that share it.
func (l *Limit) Times() (times []float64) {
	for _, state := range cmp.Or(l, &Limit{}).States {
		times = append(times, state.T)
	}
	return times
}

// At returns the state at a time. It is nil if the limit lacks that time, or is nil itself.
func (l *Limit) At(t float64) *LimitState {
	states := cmp.Or(l, &Limit{}).States
	i, found := slices.BinarySearchFunc(states, t, func(s LimitState, t float64) int { return cmp.Compare(s.T, t) })
	if !found {
		return nil
	}
	return &states[i]
}

// LimitState is the limit at one observed time.
type LimitState struct {
	T       float64         `json:"t"`
	Records observe.Records `json:"records"`
	// NoSpread says that the experiment declined the predicted variances.
	NoSpread bool `json:"no_spread,omitempty"`
	// Densities, one for each of Coordinates, and Grid are kept at the times when a run keeps Bars.
	Densities []measure.Histogram `json:"densities,omitempty"`
	Grid      *measure.Grid       `json:"grid,omitempty"` // the density on Plane
}
