// Package rates fits, from a sweep, how fast the empirical measure approaches the limit.
package rates

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/measure"
)

// Sweep is a sweep's runs, arranged and fitted.
type Sweep struct {
	Planned, Finished, Diverged int

	Keys      []string // the swept keys that take several numbers, but for the seed
	Cells     []*Cell
	Groups    []*Group
	Distances []Distance
	// Slopes holds, by distance and swept key, the slope over all groups.
	Slopes map[string]map[string]Slope
}

// Group is the cells that differ only in N and ε: one problem, approached at several resolutions.
type Group struct {
	Set
	// Path is α in ε ∝ N^α where ε is a formula in N, and NaN otherwise.
	Path   float64
	Fits   map[string]Fit // by distance
	Growth Growth
}

// Joint reports whether ε falls, or at least moves, with N.
func (g *Group) Joint() bool { return !math.IsNaN(g.Path) }

// Expected is the theorem's slope of a distance in N or ε: that of its slowest term.
func (g *Group) Expected(d Distance, key string) float64 {
	order := cmp.Or(d.Order, &Order{-0.5, 0.5})
	switch {
	case key == EpsilonKey:
		return order.Epsilon
	case !g.Joint():
		return order.Particles
	case d.Order != nil:
		return order.Particles + g.Path*order.Epsilon
	}
	return max(order.Particles, g.Path*order.Epsilon)
}

// Fit is what one group says of one distance.
type Fit struct {
	Slopes map[string]Slope // by ParticlesKey and EpsilonKey, if swept
	Terms  *measure.Terms   // only on a grid of N and ε
}

// New arranges and fits the runs that have finished.
func New(results *store.Results) *Sweep {
	s := &Sweep{Planned: results.Planned, Cells: gather(results), Slopes: map[string]map[string]Slope{}}
	var finals []Sample
	for _, cell := range s.Cells {
		s.Finished, s.Diverged = s.Finished+cell.Finished, s.Diverged+cell.Diverged
		finals = append(finals, cell.Samples[max(len(cell.Samples)-1, 0):]...)
	}
	for _, axis := range results.Axes {
		numbers := slices.DeleteFunc(slices.Clone(axis.Values), func(v store.Value) bool { return !v.Numeric })
		if axis.Key != SeedKey && len(numbers) > 1 {
			s.Keys = append(s.Keys, axis.Key)
		}
	}
	s.Distances = Distances(finals)
	for _, set := range split(s.Cells, func(s Setting) bool { return IsResolution(s.Key) && s.Numeric }) {
		s.Groups = append(s.Groups, s.fitGroup(set))
	}
	for _, d := range s.Distances {
		s.Slopes[d.Key] = map[string]Slope{}
		for _, key := range s.Keys {
			s.Slopes[d.Key][key] = s.overallSlope(d, key)
		}
	}
	return s
}

// IsResolution reports whether a key is N or ε, in which the theorem gives a rate.
func IsResolution(key string) bool { return key == ParticlesKey || key == EpsilonKey }

func (s *Sweep) fitGroup(set Set) *Group {
	g := &Group{Set: set, Path: pathOf(set.Cells), Fits: map[string]Fit{}, Growth: Growth{C: measure.Unknown()}}
	keys := slices.DeleteFunc(slices.Clone(s.Keys), func(key string) bool {
		return !IsResolution(key) || math.IsNaN(set.Cells[0].Number(key))
	})
	for _, d := range s.Distances {
		g.Fits[d.Key] = g.fit(d, keys)
		if d.Key == CouplingKey {
			g.Growth = fitGrowth(g.Cells, d.Value)
		}
	}
	return g
}

func pathOf(cells []*Cell) float64 {
	moves := slices.ContainsFunc(cells, func(c *Cell) bool { return c.Epsilon != cells[0].Epsilon })
	if !moves || !math.IsNaN(cells[0].Number(EpsilonKey)) {
		return math.NaN()
	}
	var logN, logEpsilon []float64
	for _, c := range cells {
		logN, logEpsilon = append(logN, math.Log(c.N)), append(logEpsilon, math.Log(c.Epsilon))
	}
	_, path := stat.LinearRegression(logN, logEpsilon, nil, false)
	return path
}

// overallSlope is the slope over the whole sweep. Where that joins groups, its note says so.
func (s *Sweep) overallSlope(d Distance, key string) Slope {
	if !IsResolution(key) {
		cells, notes := usable(s.Cells, d)
		return fitSlope(cells, d, key, notes)
	}
	if len(s.Groups) == 1 {
		if slope, fitted := s.Groups[0].Fits[d.Key].Slopes[key]; fitted {
			return slope
		}
	}
	var cells []*Cell
	asymptotic := true
	for _, g := range s.Groups {
		if key == ParticlesKey && slices.ContainsFunc(g.Where, func(s Setting) bool { return s.Key == EpsilonKey }) {
			return Slope{Estimate: measure.Unknown(), Notes: []string{"each formula for ε has a slope of its own: see the groups"}}
		}
		slope := g.Fits[d.Key].Slopes[key]
		cells, asymptotic = append(cells, slope.Cells...), asymptotic && (slope.Dominant || len(slope.Cells) == 0)
	}
	slope := fitSlope(cells, d, key, []string{"one slope for all values of the other swept keys, each with its own constant: see the groups"})
	slope.Dominant = asymptotic && slope.Known()
	return slope
}
