// Package rates fits, from a sweep, how fast a network approaches its limit as N grows and ε falls.
//
// A [Sample] is one run at one time, and a [Cell] gathers the runs that differ only in their seed. A [Grid] is all the
// cells of a sweep, and a [Sweep] adds the fitted slopes. A [Quantity] reads the records of package observe from a
// Sample.
package rates

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/measure"
)

// Grid is the cells of a sweep, with the keys that they vary and the quantities that they hold.
type Grid struct {
	Cells     []*Cell
	Keys      []string   // the leading keys that take several numbers, but for the seeds
	Means     []Quantity // those that the cells hold
	Distances []Quantity // likewise
}

// NewGrid finds what the cells vary and hold.
func NewGrid(cells []*Cell) Grid {
	var samples []Sample
	for _, cell := range cells {
		if len(cell.Samples) > 0 {
			samples = append(samples, cell.Samples[0], cell.Samples[cell.Last()])
		}
	}
	return Grid{Cells: cells, Keys: numericKeys(cells), Means: Means(samples), Distances: Distances(samples)}
}

// Sweep is a Grid with its fits.
type Sweep struct {
	Planned, Finished, Diverged int
	Grid
	Groups []*Group
	// Slopes holds, by distance and swept key, the slope over all groups.
	Slopes map[string]map[string]Slope
}

// Group is the cells whose swept values differ only in N and ε.
type Group struct {
	Set
	// Path is α in ε ∝ N^α where ε is a formula in N or moves together with it, and NaN otherwise.
	Path float64
	// Along lists what else changes with N or ε. If anything does, the theorem gives no rate.
	Along  []string
	Fits   map[string]Fit // by distance
	Growth Growth
}

// Joint reports whether ε changes together with N.
func (g *Group) Joint() bool { return !math.IsNaN(g.Path) }

// Discrete reports whether the runs are compared with a limit that takes their own steps. The distance then has no term
// in ε, but its constant depends on ε.
func (g *Group) Discrete() bool {
	return slices.ContainsFunc(g.Cells, func(c *Cell) bool { return c.Sound() && c.Samples[0].Run.Settings.Discrete })
}

// expected is the theorem's slope of a distance in N or ε: that of the slowest term that the runs have.
func (g *Group) expected(d Quantity, key string) float64 {
	order := observe.Order{Particles: termSlopes[measure.FiniteN], Epsilon: termSlopes[measure.TimeStep]}
	if has(g.Cells, measure.SampleNoise) {
		order.Epsilon = termSlopes[measure.SampleNoise]
	}
	order = *cmp.Or(d.Order, &order)
	switch {
	case len(g.Along) > 0 || g.Discrete() && (key == EpsilonKey || g.Joint()):
		return 0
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
	Terms  *Terms           // only where each variable that has a term is swept
}

// Arrange gathers the runs that have finished into cells.
func Arrange(results *store.Results) Grid { return NewGrid(gather(results)) }

// New arranges and fits the runs that have finished.
func New(results *store.Results) *Sweep {
	s := &Sweep{Planned: results.Planned, Grid: Arrange(results), Slopes: map[string]map[string]Slope{}}
	for _, cell := range s.Cells {
		s.Finished += cell.Finished
		s.Diverged += cell.Diverged
	}
	// Cells are grouped over N and ε only where those are plain numbers. Each formula for ε has a group of its own, and
	// so does a single number in a list of formulas.
	variesInGroup := func(setting Setting) bool {
		isFormula := setting.Key == setting.Leader && !setting.Numeric
		return IsRateKey(setting.Leader) && slices.Contains(s.Keys, setting.Leader) && !isFormula
	}
	for _, set := range split(s.Cells, variesInGroup) {
		s.Groups = append(s.Groups, s.fitGroup(set))
	}
	for _, d := range s.Distances {
		s.Slopes[d.Name] = map[string]Slope{}
		for _, key := range s.Keys {
			s.Slopes[d.Name][key] = s.overallSlope(d, key)
		}
	}
	return s
}

func (s *Sweep) fitGroup(set Set) *Group {
	g := &Group{Set: set, Path: pathOf(set.Cells), Fits: map[string]Fit{}, Growth: FitGrowth(set.Cells...)}
	for _, setting := range set.Cells[0].Settings {
		if IsRateKey(setting.Leader) && !IsRateKey(setting.Key) && !IsSeed(setting.Key) {
			g.Along = append(g.Along, setting.Key)
		}
	}
	if len(g.Along) == 0 && changesOtherwise(set.Cells) {
		g.Along = []string{"the settings that are formulas in N"}
	}
	keys := slices.DeleteFunc(slices.Clone(s.Keys), func(key string) bool {
		return !IsRateKey(key) || math.IsNaN(set.Cells[0].Number(key))
	})
	for _, d := range s.Distances {
		g.Fits[d.Name] = g.fit(d, keys)
	}
	return g
}

// changesOtherwise reports whether the cells differ in their batch, or in the equation of their limit.
func changesOtherwise(cells []*Cell) bool {
	limits, batches := map[string]bool{}, map[int]bool{}
	for _, c := range cells {
		if !c.Sound() {
			continue
		}
		m := &c.Samples[0].Run.Settings.Model
		limits[limit.Key(m, nil, limit.Options{})] = true
		if !m.Flows() { // a flow has no batch
			batches[m.BatchSize()] = true
		}
	}
	return len(limits) > 1 || len(batches) > 1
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
func (s *Sweep) overallSlope(d Quantity, key string) Slope {
	if !IsRateKey(key) {
		cells, notes := usable(s.Cells, d)
		return fitSlope(cells, d, key, notes)
	}
	if len(s.Groups) == 1 {
		if slope, fitted := s.Groups[0].Fits[d.Name].Slopes[key]; fitted {
			return slope
		}
	}
	var cells []*Cell
	asymptotic := true
	for _, g := range s.Groups {
		if key == ParticlesKey && slices.ContainsFunc(g.Where, func(s Setting) bool { return s.Key == EpsilonKey }) {
			const note = "each formula for ε has a slope of its own: see the groups"
			return Slope{Estimate: measure.Unknown(), Notes: []string{note}}
		}
		slope := g.Fits[d.Name].Slopes[key]
		cells = append(cells, slope.Cells...)
		asymptotic = asymptotic && (slope.Dominant || len(slope.Cells) == 0)
	}
	const note = "one slope for all values of the other swept keys, each with its own constant: see the groups"
	slope := fitSlope(cells, d, key, []string{note})
	slope.Dominant = asymptotic && slope.Known()
	return slope
}
