package quad

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/formula"
)

// Box has an interval for each direction.
type Box = []formula.Interval

// Partition halves a box until no part of it can hide a feature of a formula from a Gauss rule. A rule that only
// compares its own results cannot know of a feature that lies between all its points.
type Partition struct {
	Formula    *formula.Formula
	Directions [][]float64 // as for [formula.Formula.Survey]
	// Gentle is the rate of change that the caller's own rule follows on a part, without help.
	Gentle func(part Box) float64
	// Stake bounds the error that a part can cause, if the formula has the given range there.
	Stake func(part Box, values formula.Interval) float64
	// A part is left as it is if its stake is Negligible, or once there have been Most parts.
	Negligible float64
	Most       int
}

// mostSweep is the rate times the width of a part on which a Gauss rule of ten points is exact to rounding.
const mostSweep = 3

// longSide is about the scale of a normal variable.
const longSide = 2

// Divide returns the parts, and the stakes of those that it had no room to resolve.
func (p Partition) Divide(whole Box) (parts []Box, unresolved float64) {
	for queue := []Box{whole}; len(queue) > 0; queue = queue[1:] {
		part := queue[0]
		survey := p.Formula.Survey(part, p.Directions)
		j := p.roughest(part, survey.Rates)
		if j < 0 {
			parts = append(parts, part)
			continue
		}
		stake, middle := p.Stake(part, survey.Range), (part[j].Lo+part[j].Hi)/2
		switch {
		case stake <= p.Negligible || middle == part[j].Lo || middle == part[j].Hi:
			parts = append(parts, part)
		case len(parts)+len(queue) >= p.Most:
			parts, unresolved = append(parts, part), unresolved+stake
		default:
			lower, upper := slices.Clone(part), slices.Clone(part)
			lower[j].Hi, upper[j].Lo = middle, middle
			queue = append(queue, lower, upper)
		}
	}
	return parts, unresolved
}

// roughest returns the direction along which to halve a part, or −1 if it is resolved.
func (p Partition) roughest(part Box, rates []float64) int {
	const highest = math.MaxFloat32 // among infinite rates, the width decides
	best, most, gentle := -1, float64(mostSweep), p.Gentle(part)
	for j, rate := range rates {
		if sweep := min(rate, highest) * part[j].Width(); rate > gentle && sweep > most {
			best, most = j, sweep
		}
	}
	// A long side makes the bounds loose in all directions, so it is halved first.
	for j, rate := range rates {
		if best >= 0 && rate > 0 && part[j].Width() > max(part[best].Width(), longSide) {
			best = j
		}
	}
	return best
}
