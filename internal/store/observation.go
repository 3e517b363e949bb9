package store

import "github.com/meanfield/meanfield/pkg/measure"

// Observation is the empirical measure at one observed time. In a run that did not diverge,
// Observations[i] belongs to the limit's States[i].
type Observation struct {
	Step   int64   `json:"step"`
	T      float64 `json:"t"`
	Risk   float64 `json:"risk"`
	RiskSE float64 `json:"risk_se"`
	Means  Means   `json:"means"`
	MeanSE Means   `json:"mean_se,omitempty"` // the errors of those Means that are sampled
	// Bars has a histogram for each of the limit's Coordinates, or for ‖w‖ alone without a limit.
	// Bars and Cloud are kept for a few dozen times of a single run, and not in sweeps.
	Bars  []measure.Histogram `json:"bars,omitempty"`
	Cloud [][2]float64        `json:"cloud,omitempty"` // the first particles, in the limit's Plane
	// Particles has the first particles as rows a, b, ‖w‖, w1 and perhaps w2, and Prediction has ŷ on the run's
	// Domain. Both are kept for some times of a single run.
	Particles  [][]float64 `json:"particles,omitempty"`
	Prediction []float64   `json:"prediction,omitempty"`
	// FlowNoise is 0 unless the population flow had too few samples. It is then the error that they leave in a
	// particle, as a share of the finite-N term.
	FlowNoise float64 `json:"flow_noise,omitempty"`

	Comparison *Comparison `json:"comparison,omitempty"` // nil without a limit
}

// Comparison sets the empirical measure against the limit.
type Comparison struct {
	// LimitRisk is kept here too, since a run that is continued keeps its rows but gets a longer limit.
	LimitRisk float64 `json:"limit_risk,omitzero"`
	RiskGap   float64 `json:"risk_gap"` // the run's risk minus the limit's
	// RiskGapSE is from sampling alone: the limit's RiskError comes on top. It and Function are nil in format 1.
	RiskGapSE *float64  `json:"risk_gap_se,omitempty"`
	Function  *Estimate `json:"function,omitempty"` // the L² distance between the two predictions
	// Distances has one entry for each of the limit's Coordinates; the first is ‖w‖.
	Distances []Distance `json:"distances"`
	Sliced    *Sliced    `json:"sliced,omitempty"`
	Coupling  *Coupling  `json:"coupling,omitempty"` // nil with temperature
	Terms     *Terms     `json:"terms,omitempty"`    // only with observe.terms
	// Tracers and Prediction are the limit's answers to the Observation's Particles and Prediction.
	Tracers    [][]float64 `json:"tracers,omitempty"`
	Prediction []float64   `json:"prediction,omitempty"`
}

// Estimate is a sampled number with its standard error.
type Estimate struct {
	Value float64 `json:"value"`
	SE    float64 `json:"se"`
}

// Domain is the line or plane on which predictions are kept, where the data have one or two features.
type Domain struct {
	Names  []string    `json:"names"`
	Axes   [][]float64 `json:"axes"`             // the grid, in the user's units; the first axis runs fastest
	Target []float64   `json:"target,omitempty"` // a formula's values on the grid
	Rows   [][]float64 `json:"rows,omitempty"`   // some rows of a file: the features, then y
}

// Distance is between the laws of one coordinate. A floor is what N independent draws from the
// limit would give, or N/2 mirrored pairs; it is 0 where the limit is the particles' Own flow.
type Distance struct {
	W1      float64 `json:"w1"`
	W2      float64 `json:"w2"`
	W1Floor float64 `json:"w1_floor"`
	W2Floor float64 `json:"w2_floor"`
	// Resolution estimates the error of W2 that comes from the limit's law. It is 0 in format 1.
	Resolution float64 `json:"resolution,omitempty"`
}

// Sliced is the sliced W2 on the reduced space.
type Sliced struct {
	W2    float64 `json:"w2"`
	Floor float64 `json:"floor"`
}

// Coupling is the distance from each of the first Particles particles to its tracer.
type Coupling struct {
	Mean      float64 `json:"mean"`
	Max       float64 `json:"max"`
	Particles int     `json:"particles"`
}

// Terms splits the coupling along the chain SGD, population descent, its flow, the tracers.
type Terms struct {
	Noise     float64 `json:"noise"`     // SGD to descent, of order √ε
	TimeStep  float64 `json:"time_step"` // descent to flow, of order ε
	Particles float64 `json:"particles"` // flow to tracers, of order 1/√N
}

// Limit is the solution at N = ∞, ε = 0.
type Limit struct {
	Key       string  `json:"key"`
	Solver    string  `json:"solver"`
	Tolerance float64 `json:"tolerance"`       // as asked for; LimitState.RiskError says what was reached
	Converged bool    `json:"converged"`       // the tolerance was reached
	Trial     bool    `json:"trial,omitempty"` // the tolerance is a tenth of a small run's own scatter
	Own       bool    `json:"own,omitempty"`   // it is the flow of the particles in init.file
	Seconds   float64 `json:"seconds"`
	// Horizon, if positive, is the time after which the states only repeat. Only format 1 has one.
	Horizon float64 `json:"horizon,omitempty"`
	// Setting holds the swept values that tell it from the other limits of a KindLimit folder.
	Setting string `json:"-"`
	// Coordinates are the scalars whose laws are compared: ‖w‖, then the reduced coordinates.
	Coordinates []Coordinate `json:"coordinates"`
	// Plane holds the two axes of the clouds. It is empty unless the reduced space is a plane.
	Plane  []Coordinate `json:"plane,omitempty"`
	States []LimitState `json:"states"`
	// LeastRisk is the static minimum of the risk over all laws, where it is known.
	LeastRisk *float64 `json:"least_risk,omitempty"`
}

// Coordinate names a scalar function of a particle.
type Coordinate struct {
	Key    string `json:"key"`   // in column names, such as "norm" or "w1"
	Symbol string `json:"label"` // for readers, such as "‖w‖"
}

// LimitState is the limit at one observed time.
type LimitState struct {
	T         float64 `json:"t"`
	Risk      float64 `json:"risk"`
	RiskError float64 `json:"risk_error"`
	MeanError float64 `json:"mean_error"` // of each of the standard means
	// The root mean square error of ŷ, and the mean error of a tracer. Both are 0 in format 1.
	PredictionError float64 `json:"prediction_error,omitempty"`
	TracerError     float64 `json:"tracer_error,omitempty"`
	// NormError is the resolution of the distances in ‖w‖ in format 1. Later formats have Distance.Resolution.
	NormError  float64 `json:"norm_error"`
	Means      Means   `json:"means"`
	MeanErrors Means   `json:"mean_errors,omitempty"` // of the Means that are not standard, where they are known
	// Densities, one for each of Coordinates, and Grid are kept at the times when a run keeps Bars.
	Densities []measure.Histogram `json:"densities,omitempty"`
	Grid      *measure.Grid       `json:"grid,omitempty"` // the density on Plane
}
