package limit

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/model"
)

// Spread says how far a network should lie from the limit at one time. It has an entry for "risk", for each of the
// model's means over particles and over the data, and for "test_risk" if there are test rows.
type Spread map[string]Variance

// Variance is that of a network's quantity over seeds, to first order: A/N + B·ε/batch.
type Variance struct {
	Particles Part `json:"particles"` // A, from drawing the start and the noise of the temperature
	Samples   Part `json:"samples"`   // B, from drawing the samples at random
}

// Part is A or B. If it is known, its square root is good to about a tenth or better.
type Part struct {
	Value  float64 `json:"value,omitzero"`
	Absent Absence `json:"absent,omitzero"` // empty if the Value is known
	Bound  float64 `json:"bound,omitzero"`  // the most that an Unresolved part can be; 0 if not even that is known
}

// Absence says why a Part is not known. Result folders store these words.
type Absence string

// The reasons.
const (
	Asymmetric       Absence = "asymmetric"
	Jumps            Absence = "jumps"
	SingularSchedule Absence = "schedule"
	Unresolved       Absence = "unresolved"
)

// Why gives the reason as a clause, in which "it" is the quantity.
func (a Absence) Why() string {
	return map[Absence]string{
		Asymmetric:       "it depends on a direction that the limit averages over",
		Jumps:            "its formula has a step, where it has no slope",
		SingularSchedule: "the square of the schedule has no finite integral from t = 0",
		Unresolved:       "the work allowed was too little to find one to within 10%",
	}[a]
}

// For returns the variance under the order in which a run reads its samples. Runs of every order share a limit, but
// only samples that are drawn at random add to the variance.
func (v Variance) For(m *model.Model) Variance {
	if m.Data.Cyclic {
		v.Samples = Part{}
	}
	return v
}

// Deviation is √(A/N + B·ε/batch) for a run. It is absent if a part is, unless that is too small to matter in this run.
func (v Variance) Deviation(m *model.Model) (deviation float64, why Absence) {
	v = v.For(m)
	factors := []float64{1 / float64(m.N), m.Epsilon / float64(m.BatchSize())}
	var known, unknown float64
	for i, part := range []Part{v.Particles, v.Samples} {
		switch {
		case part.Absent == "" || factors[i] == 0:
			known += factors[i] * part.Value
		case part.Bound == 0:
			return 0, part.Absent
		default:
			unknown, why = unknown+factors[i]*part.Bound, part.Absent
		}
	}
	if unknown > policy.NegligibleBound*known {
		return 0, why
	}
	return math.Sqrt(known), ""
}
