package field

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
)

const (
	// gentleRate is the fastest change of a formula's arguments that the first rules for a normal variable follow.
	gentleRate = 8
	// narrowPart is the width of a part of a quad.Partition below which it shows a faster change, or kinks in pairs.
	narrowPart = 0.6
	// negligibleStake is the error in E y² for which no part is halved.
	negligibleStake = 1e-12
	mostParts       = 1 << 15
)

// narrow locates the features of a target that could lie between the points of a rule.
type narrow struct {
	parts      parts
	unresolved float64 // bounds the error from features that the parts are too wide for
	// stakes bounds the error from all the parts, and height that from a unit of probability in any of them.
	stakes, height float64
	edges          []float64 // for each direction, about how many edges a line along it meets
	moderate       bool      // the target has no pole and grows slowly, so its mean square is finite
}

// parts are boxes in the signed coordinates, each of which is narrow in some direction.
type parts []quad.Box

func isNarrow(side formula.Interval) bool { return side.Width() < narrowPart }

// findNarrow surveys the target.
func (t *Target) findNarrow() (n narrow) {
	const lines = 64
	signed, uses := t.Space.Signed(), t.formula.Uses()
	if signed > maxFrame {
		return n
	}
	directions := make([][]float64, signed)
	for j := range directions {
		t.at(func(x []float64) float64 {
			for _, c := range uses {
				directions[j] = append(directions[j], x[c])
			}
			return 0
		}, unitVector(signed, j))
	}
	const far, huge = 100, 1e30
	n.moderate = t.formula.Survey(slices.Repeat(quad.Box{{Lo: -far, Hi: far}}, signed), directions).Range.Size() < huge
	// The box is lopsided, so that no edge lies at 0, where formulas such as sin(x1)/x1 fail.
	whole := slices.Repeat(quad.Box{{Lo: -firstRadius - offset, Hi: firstRadius}}, signed)
	n.parts, n.unresolved = quad.Partition{
		Formula: t.formula, Directions: directions, Gentle: gentle,
		Stake: stake, Negligible: negligibleStake, Most: mostParts / max(signed-maxHead, 1),
	}.Divide(whole)
	n.parts = slices.DeleteFunc(n.parts, func(part quad.Box) bool { return !slices.ContainsFunc(part, isNarrow) })
	for _, part := range n.parts {
		y := t.formula.Survey(part, directions).Range
		n.stakes, n.height = n.stakes+stake(part, y), max(n.height, height(y))
	}
	if n.unresolved > 0 {
		n.height = height(t.formula.Survey(whole, directions).Range)
	}
	n.edges = make([]float64, signed)
	random := rand.New(rand.NewPCG(1, 2))
	for range lines {
		crossed := n.parts
		for j, z := range randomPoint(random, signed, firstRadius/3.) {
			n.edges[j] += float64(len(crossed.edges(j))) / lines
			crossed, _ = crossed.through(j, z)
		}
	}
	return n
}

// gentle grows away from 0. A product such as tanh(x1·x2·x3) is steep only there, and the passes resolve what little
// that matters.
func gentle(part quad.Box) float64 {
	var square float64
	for _, side := range part {
		gap := max(side.Lo, -side.Hi, 0)
		square += gap * gap
	}
	return gentleRate * (1 + square/4)
}

// stake bounds what a part can change in the risk.
func stake(part quad.Box, y formula.Interval) float64 {
	mass := 1.0
	for _, side := range part {
		mass *= (math.Erf(side.Hi/math.Sqrt2) - math.Erf(side.Lo/math.Sqrt2)) / 2
	}
	return mass * height(y)
}

// height is about how much (y − ŷ)² can vary with y, for a ŷ of size 1. Interval arithmetic cannot bound a quotient
// such as sin(x1)/x1, so a large number stands in for that.
func height(y formula.Interval) float64 {
	const largest = 1e4
	return 2 * min(y.Width(), largest) * (1 + min(y.Size(), largest))
}

// missed bounds the error from features that none of so many samples falls on. Without samples, it is for a Gauss rule
// that is cut at the parts.
func (n narrow) missed(samples int) float64 {
	const hits = 5 // a set in which so many are expected is missed less than once in 100 times
	if samples == 0 {
		return n.unresolved
	}
	return min(n.stakes+n.unresolved, hits*n.height/float64(samples))
}

// through returns the parts that hold a value of direction j, and the value up to which they stay the same.
func (p parts) through(j int, z float64) (crossed parts, until float64) {
	until = math.Inf(1)
	for _, part := range p {
		switch side := part[j]; {
		case z < side.Lo:
			until = min(until, side.Lo)
		case z < side.Hi:
			crossed, until = append(crossed, part), min(until, side.Hi)
		}
	}
	return crossed, until
}

// edges returns, in order, the ends of the parts that are narrow along direction j.
func (p parts) edges(j int) (edges []float64) {
	for _, part := range p {
		if isNarrow(part[j]) {
			edges = append(edges, part[j].Lo, part[j].Hi)
		}
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// cutsWith returns, in order, those of the edges that lie between lo and hi, and the kinks of direction j there.
func (t *Target) cutsWith(edges, z []float64, j int, lo, hi float64) (cuts []float64) {
	first, _ := slices.BinarySearch(edges, lo)
	last, _ := slices.BinarySearch(edges, hi)
	for _, edge := range edges[first:last] {
		cuts = append(append(cuts, t.cuts(z, j, lo, edge)...), edge)
		lo = edge
	}
	return append(cuts, t.cuts(z, j, lo, hi)...)
}

// sharpness is the highest rate at which an activation changes near 0, if that is more than gentle, and otherwise 0.
// Its kinks do not count, since they are taken out as ramps.
func sharpness(text string) (rate float64) {
	const reach, negligible, most = 16, 1e-7, 1 << 10
	f, err := formula.Parse(text, "z")
	if err != nil {
		return 0
	}
	along := [][]float64{{1}}
	all, _ := quad.Partition{
		Formula: f, Directions: along, Negligible: negligible, Most: most,
		Gentle: func(quad.Box) float64 { return gentleRate },
		Stake:  func(part quad.Box, values formula.Interval) float64 { return part[0].Width() * values.Width() },
	}.Divide(quad.Box{{Lo: -reach, Hi: reach}})
	for _, part := range all {
		survey := f.Survey(part, along)
		// The far tails of a bump are steeper than its middle, but too low to matter.
		const lowest = 1e-3
		if own := survey.Rates[0]; own > gentleRate && own < math.Inf(1) && survey.Range.Width() > lowest {
			rate = max(rate, own)
		}
	}
	return rate
}
