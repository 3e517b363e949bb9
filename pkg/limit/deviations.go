package limit

import (
	"cmp"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/adjoint"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// This file refines the passes backwards for one quantity, and judges by their errors what is known.

// A run gives √A and √B, and the refinement aims at their logarithms.
var deviationNames, logNames = []string{"√A", "√B"}, []string{"log A", "log B"}

// checkedRun is a run of the refinement, with √A and √B at the checked stops.
type checkedRun struct {
	adjoint.Pass
	deviations map[int][2]float64
}

// variances finds those of one quantity at every time. It aims to spend the share, and never spends more than is left.
//
// The refinement makes passes from a few times only. Its last run then serves all the others.
func (s *Solution) variances(job *work.Job, b *backward, share, left float64) []Variance {
	end, parameters := job.Spent+left, b.parameters()
	b.shorten(job, share, left)
	checked, goal := checkedStops(b.stops), b.goal(share, left)
	result, err := refine.Run(job, parameters, goal, func() (refine.Table, checkedRun, error) {
		return b.check(job, checked)
	})
	if err != nil || result.Stop.Reason == refine.Unchecked || b.tooFewNodes() {
		return repeated(absent(Unresolved), len(s.times))
	}
	job.Allowed = end
	defer func() { job.Allowed = math.Inf(1) }()
	values, errs := refine.Table{}, refine.Table{}
	for _, name := range deviationNames {
		values[name], errs[name] = make([]float64, len(b.times)), slices.Repeat([]float64{math.Inf(1)}, len(b.times))
	}
	for i := range b.stops {
		own, isChecked := result.Detail.deviations[i]
		next, _ := slices.BinarySearch(checked, i)
		first, err := next, error(nil)
		if !isChecked {
			first--
			own, err = b.deviations(job, result.Detail.Pass, i)
		}
		if err != nil || !isFinite(own[:]) || !s.agrees(job, b, result.Detail.Pass, i) {
			continue
		}
		for part, name := range deviationNames {
			value := own[part]
			e := errorBetween(value, result.Values[name][first:next+1], result.Errors[name][first:next+1])
			if part == 1 && e > policy.SpreadError*value && value+e < policy.ZeroNoise*own[0] {
				value, e = 0, 0
			}
			values[name][i], errs[name][i] = value*value, e*(2*value+e)
		}
	}
	if b.fixed {
		return repeated(varianceAt(values, errs, 0), len(s.times))
	}
	return s.atAllTimes(b.times, values, errs)
}

// atAllTimes interpolates A and B between some of the solution's times, and judges them by their errors.
func (s *Solution) atAllTimes(times []float64, values, errs refine.Table) []Variance {
	values, errs, err := interpolate(times, s.times, values, errs)
	variances := repeated(absent(Unresolved), len(s.times))
	for i := 0; i < len(variances) && err == nil; i++ {
		variances[i] = varianceAt(values, errs, i)
	}
	return variances
}

func absent(why Absence) Variance { return Variance{Part{Absent: why}, Part{Absent: why}} }

func repeated(v Variance, times int) []Variance { return slices.Repeat([]Variance{v}, times) }

// goal aims to spend the share. The runs without which there is no estimate may take up to half of what is left.
func (b *backward) goal(share, left float64) refine.Goal {
	// The last run takes up to half of a refinement's work, and the other times then cost in proportion.
	forChecks := 2 / (1 + float64(len(b.stops))/float64(len(checkedStops(b.stops))))
	return refine.Goal{
		Tolerance: policy.SpreadTolerance, Budget: forChecks * share, Overdraft: forChecks * max(left/2-share, 0),
		Controlled: logNames, Pooled: slices.Concat(deviationNames, logNames),
	}
}

// shorten drops the last stops until the coarsest run is cheap enough to be refined. The early times are then known,
// however stiff the flow is later on.
func (b *backward) shorten(job *work.Job, share, left float64) {
	defer func() { job.Allowed = math.Inf(1) }()
	job.Allowed = job.Spent + left
	_, _ = b.data.specs(job, 1) // the target is expanded once, whatever the stops; the runs report any error
	for ; len(b.stops) > 1; b.stops = b.stops[:2*len(b.stops)/3] {
		goal := b.goal(share, left)
		job.Allowed = job.Spent + (goal.Budget+goal.Overdraft)*policy.FirstSpreadShare
		if b.nodes.kind == sampledNodes && !b.nodes.parameters[0].IsExact() {
			job.Allowed = job.Spent + goal.Budget*policy.FirstSpreadShare/2
		}
		if _, _, err := b.check(job, checkedStops(b.stops)); err == nil {
			return
		}
	}
}

// tooFewNodes reports whether a sample of nodes was doubled only once. The two may then agree by chance.
func (b *backward) tooFewNodes() bool {
	count := b.nodes.parameters
	return b.nodes.kind == sampledNodes && !count[0].IsExact() && count[0].Level < 2
}

// check makes one run of the refinement.
func (b *backward) check(job *work.Job, stops []int) (table refine.Table, r checkedRun, err error) {
	table, r.deviations = refine.Table{}, map[int][2]float64{}
	r.Pass, err = b.forward(job)
	for j := 0; j < len(stops) && err == nil; j++ {
		var own [2]float64
		own, err = b.deviations(job, r.Pass, stops[j])
		r.deviations[stops[j]] = own
		for part, name := range deviationNames {
			// A symmetry often makes one of the two 0, and the refinement would spend all its work on its digits.
			padded := math.Hypot(own[part], policy.SpreadPadding*own[1-part]) + math.SmallestNonzeroFloat32
			table[name] = append(table[name], own[part])
			table[logNames[part]] = append(table[logNames[part]], math.Log(padded))
		}
	}
	return table, r, cmp.Or(job.Err(), err)
}

// errorBetween is the error of a value, from those at the checked times on either side of it. It takes the larger
// relative one. Where the value dips below both, its error need not dip with it.
func errorBetween(value float64, sides, errs []float64) float64 {
	var relative, ofZero float64
	for j, side := range sides {
		if side == 0 {
			ofZero = max(ofZero, errs[j])
		} else {
			relative = max(relative, errs[j]/side)
		}
	}
	return max(relative*max(value, slices.Min(sides)), ofZero)
}

// varianceAt judges the variances at the i-th time by their errors.
func varianceAt(values, errs refine.Table, i int) Variance {
	judge := func(name string) Part {
		value, most := values[name][i], values[name][i]+errs[name][i]
		switch {
		case math.Sqrt(most) <= (1+policy.SpreadError)*math.Sqrt(value):
			return Part{Value: value}
		case most < math.Inf(1):
			return Part{Absent: Unresolved, Bound: most}
		}
		return Part{Absent: Unresolved}
	}
	return Variance{judge(deviationNames[0]), judge(deviationNames[1])}
}

// checkedStops picks the indices of the stops at which errors are estimated: the first two, and from the last one
// downwards by a constant factor, since a flow changes fastest at its start.
func checkedStops(stops []float64) []int {
	checked := []int{0, min(1, len(stops)-1)}
	for i := float64(len(stops) - 1); i > 1; i /= policy.CheckedTimesFactor {
		checked = append(checked, int(i))
	}
	return slices.Compact(slices.Sorted(slices.Values(checked)))
}

// agrees reports whether a coarse run has the solution's risk at its i-th time, and whether the solution knows that
// risk itself. Coarse runs may agree with one another and yet all miss the time at which a network leaves a saddle.
func (s *Solution) agrees(job *work.Job, b *backward, pass adjoint.Pass, i int) bool {
	if b.stops[i] == 0 {
		return true
	}
	var risk float64
	job.Unbilled(func() { risk = pass.Field.Risk(job, pass.Record.At(b.stops[i]).Times(s.model.Alpha())) })
	return s.hasRisk(b.times[i], risk)
}

// hasRisk is agrees for the risk of a coarse run at one of the solution's times.
func (s *Solution) hasRisk(t, risk float64) bool {
	index, _ := slices.BinarySearch(s.times, t)
	point, largest := s.Points[index], 0.0
	for _, other := range s.Points {
		largest = max(largest, other.Risk)
	}
	allowed := policy.SpreadError*max(point.Risk, largest/100) + point.RiskError
	return math.Abs(risk-point.Risk) <= allowed && point.RiskError < largest/2
}
