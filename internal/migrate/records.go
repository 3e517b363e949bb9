package migrate

import (
	"cmp"
	"encoding/json"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/store"
)

// Formats 1 and 2 had a field for each quantity, where format 3 has records by name. The types below add those fields
// to today's, whose other fields have kept their names.

type oldRun struct {
	store.Run
	Observations []oldObservation `json:"observations"`
}

type oldObservation struct {
	store.Observation
	oldMeans
	Risk       float64            `json:"risk"`
	RiskSE     float64            `json:"risk_se"`
	MeanSE     map[string]float64 `json:"mean_se"`
	Comparison *oldComparison     `json:"comparison"`
}

// oldMeans has the five fields of format 1, and the map that replaced them in format 2.
type oldMeans struct {
	Means map[string]float64 `json:"means"`
	Norm  float64            `json:"mean_norm"`
	Norm2 float64            `json:"mean_norm2"`
	A     float64            `json:"mean_a"`
	B     float64            `json:"mean_b"`
	W1    float64            `json:"mean_w1"`
}

type oldComparison struct {
	LimitRisk float64  `json:"limit_risk"` // 0 in format 1
	RiskGap   float64  `json:"risk_gap"`
	RiskGapSE *float64 `json:"risk_gap_se"` // nil in format 1, like Function
	Function  *struct{ Value, SE float64 }
	Distances []oldDistance // one for each of the limit's Coordinates; the first is ‖w‖
	Sliced    *struct{ W2, Floor float64 }
	Coupling  *struct {
		Mean, Max float64
		Particles int
	}
	Terms *struct {
		Noise, Particles float64
		TimeStep         float64 `json:"time_step"`
	}
	Tracers    [][]float64
	Prediction []float64
}

type oldDistance struct {
	W1, W2     float64
	W1Floor    float64 `json:"w1_floor"`
	W2Floor    float64 `json:"w2_floor"`
	Resolution float64 // of W2; 0 in format 1
}

type oldLimit struct {
	store.Limit
	States    []oldState `json:"states"`
	LeastRisk *float64   `json:"least_risk"`
}

type oldState struct {
	store.LimitState
	oldMeans
	Risk            float64            `json:"risk"`
	RiskError       float64            `json:"risk_error"`
	MeanError       float64            `json:"mean_error"`       // one error for all the standard means
	MeanErrors      map[string]float64 `json:"mean_errors"`      // of single means
	PredictionError float64            `json:"prediction_error"` // 0 in format 1, like TracerError
	TracerError     float64            `json:"tracer_error"`
	NormError       float64            `json:"norm_error"` // the resolution of W2 of ‖w‖, in format 1 only
}

// Records converts the runs and limits of formats 1 and 2. One journal may hold both, and its lines name no format.
func (converter) Records(texts [][]byte) ([]store.Record, error) {
	old := make([]struct {
		Run   *oldRun
		Limit *oldLimit
	}, len(texts))
	limits := map[string]*oldLimit{}
	for i, text := range texts {
		if err := json.Unmarshal(text, &old[i]); err != nil {
			return nil, err
		}
		if limit := old[i].Limit; limit != nil {
			limits[limit.Key] = limit
		}
	}
	// A run whose limit is lost keeps what can be named without it.
	lost := &oldLimit{Limit: store.Limit{Coordinates: []observe.Coordinate{{Key: "norm"}}}}
	records := make([]store.Record, len(texts))
	for i, line := range old {
		if line.Run != nil {
			records[i].Run = line.Run.convert(cmp.Or(limits[line.Run.LimitKey], lost))
		}
		if line.Limit != nil {
			records[i].Limit = line.Limit.convert()
		}
	}
	return records, nil
}

func (m *oldMeans) byName() map[string]float64 {
	if m.Means != nil {
		return m.Means
	}
	return map[string]float64{"mean_norm": m.Norm, "mean_norm2": m.Norm2, "mean_a": m.A, "mean_b": m.B, "mean_w1": m.W1}
}

func (l *oldLimit) convert() *store.Limit {
	limit := l.Limit
	for _, old := range l.States {
		state := old.LimitState
		state.Records = observe.Records{observe.Risk: {Value: old.Risk, Error: old.RiskError}}
		for name, value := range old.byName() {
			state.Records[name] = old.recordOf(name, value)
		}
		l.addLeastRisk(state.Records)
		limit.States = append(limit.States, state)
	}
	return &limit
}

// recordOf gives a standard mean the error that the release gave it. The errors of other values were borrowed from
// the risk and the standard means, or blind to kinks, so they are not kept.
func (s *oldState) recordOf(name string, value float64) observe.Record {
	if observe.Named(name).Kind != observe.StandardMean {
		return observe.Record{Value: value, Unchecked: true}
	}
	if own, known := s.MeanErrors[name]; known {
		return observe.Record{Value: value, Error: own}
	}
	return observe.Record{Value: value, Error: s.MeanError}
}

func (l *oldLimit) addLeastRisk(records observe.Records) {
	if l.LeastRisk != nil {
		records[observe.StaticRisk] = observe.Record{Value: *l.LeastRisk}
	}
}

func (r *oldRun) convert(limit *oldLimit) *store.Run {
	run := r.Run
	for i, old := range r.Observations {
		o := old.Observation
		o.Records = observe.Records{observe.Risk: {Value: old.Risk, Error: old.RiskSE}}
		for name, value := range old.byName() {
			o.Records[name] = observe.Record{Value: value, Error: old.MeanSE[name]}
		}
		if c := old.Comparison; c != nil {
			state := oldState{Risk: old.Risk - c.RiskGap}
			if i < len(limit.States) {
				state = limit.States[i]
			}
			c.addFunctions(&o, &state)
			c.addCoupling(&o, &state)
			c.addLaws(o.Records, limit, &state)
			limit.addLeastRisk(o.Records)
		}
		run.Observations = append(run.Observations, o)
	}
	return &run
}

func (c *oldComparison) addFunctions(o *store.Observation, state *oldState) {
	o.LimitPrediction = c.Prediction
	o.Records[observe.LimitRisk] = observe.Record{Value: cmp.Or(c.LimitRisk, state.Risk), Error: state.RiskError}
	// Format 1 sampled the risk by itself, so that the gap has the risk's sampling error.
	gap := observe.Record{Value: c.RiskGap, Error: o.Records[observe.Risk].Error, LimitError: state.RiskError}
	if c.RiskGapSE != nil {
		gap.Error = *c.RiskGapSE
	}
	o.Records[observe.RiskGap] = gap
	if f := c.Function; f != nil {
		limitError := cmp.Or(state.PredictionError, state.MeanError)
		o.Records[observe.FunctionDistance] = observe.Record{Value: f.Value, Error: f.SE, LimitError: limitError}
	}
}

func (c *oldComparison) addCoupling(o *store.Observation, state *oldState) {
	tracerError := cmp.Or(state.TracerError, state.MeanError)
	if c.Coupling != nil {
		o.Traced, o.Tracers = c.Coupling.Particles, c.Tracers
		o.Records[observe.Coupling] = observe.Record{Value: c.Coupling.Mean, LimitError: tracerError}
		o.Records[observe.CouplingMax] = observe.Record{Value: c.Coupling.Max, LimitError: tracerError}
	}
	if c.Terms != nil {
		o.Records[observe.CouplingNoise] = observe.Record{Value: c.Terms.Noise}
		o.Records[observe.CouplingTimeStep] = observe.Record{Value: c.Terms.TimeStep}
		o.Records[observe.CouplingParticles] = observe.Record{Value: c.Terms.Particles, LimitError: tracerError}
	}
}

// addLaws adds the Wasserstein distances. One that had no resolution of its own was given that of W2 of ‖w‖, in
// proportion to the two floors.
func (c *oldComparison) addLaws(records observe.Records, limit *oldLimit, state *oldState) {
	if len(c.Distances) == 0 {
		return
	}
	norm := c.Distances[0]
	hasFloors := !limit.Own || c.Function == nil // format 1 wrote floors even beside the particles' own flow
	add := func(name string, value, floor, resolution float64) {
		ofNorm := max(norm.Resolution, state.NormError)
		if norm.W2Floor > 0 {
			ofNorm *= floor / norm.W2Floor
		}
		record := observe.Record{Value: value, LimitError: cmp.Or(resolution, ofNorm)}
		if hasFloors {
			record.Floor = &floor
		}
		records[name] = record
	}
	for k, d := range c.Distances[:min(len(c.Distances), len(limit.Coordinates))] {
		names := observe.WassersteinNames(limit.Coordinates[k].Key)
		add(names[0], d.W1, d.W1Floor, 0)
		add(names[1], d.W2, d.W2Floor, d.Resolution)
	}
	if c.Sliced != nil {
		add(observe.SlicedW2, c.Sliced.W2, c.Sliced.Floor, 0)
	}
}
