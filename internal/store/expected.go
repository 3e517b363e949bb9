package store

import (
	"cmp"
	"math"
)

// Expected is the variance that the limit predicts for a quantity of one run, split by its causes.
type Expected struct {
	Particles float64 // A/N, from drawing the start and from the noise of a temperature
	Samples   float64 // B·ε/batch, from drawing the samples
}

// SD is the standard deviation.
func (e Expected) SD() float64 { return math.Sqrt(e.Particles + e.Samples) }

// Expected returns the variance of the run's value of a quantity about that in a state of its limit, which may be nil.
func (r *Run) Expected(state *LimitState, name string) (e Expected, known bool) {
	stored := cmp.Or(state, &LimitState{}).Records[name].Variance
	if stored == nil {
		return e, false
	}
	m := r.Settings.Model
	m.N, m.Epsilon = r.N, r.Epsilon
	if _, why := stored.Deviation(&m); why != "" {
		return e, false
	}
	v := stored.For(&m)
	return Expected{v.Particles.Value / float64(m.N), v.Samples.Value * m.Epsilon / float64(m.BatchSize())}, true
}

// WhyNoVariance says, as a clause, why a state lacks A or B for a quantity that may have them. It is empty if the state
// has both.
func (s *LimitState) WhyNoVariance(name string) string {
	switch {
	case s == nil:
		return "there is no limit"
	case s.NoSpread:
		return "limit.spread is false"
	case !s.Records.Has(name):
		return "the limit has no value of it"
	case s.Records[name].Variance == nil:
		return "the limit was solved by an earlier release"
	}
	v := s.Records[name].Variance
	if absence := cmp.Or(v.Particles.Absent, v.Samples.Absent); absence != "" {
		return absence.Why()
	}
	return ""
}
