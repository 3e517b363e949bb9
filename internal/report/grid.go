package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

// These keep the page of a large sweep readable. rates.json and sweep.csv have everything.
const (
	mostGroups = 6
	mostRows   = 40
	mostLines  = figure.Colors - 1 // black is for fits and references
	mostMeans  = 6                 // of the user's, in sentences and in the figures of a sweep
)

// grid is the points that a page shows.
type grid struct {
	rates.Grid
	// fits has the rates of a sweep. For any other page it has no groups.
	fits *rates.Sweep
	// drawn are the few points that get a curve in each figure against time.
	drawn []*rates.Cell
	// tuning is set for a sweep at a fixed number of steps. If its ε varies too, it has no rates.
	tuning  tuning
	noRates bool
}

func gridOf(folders []Folder, s *subject) grid {
	g := grid{fits: &rates.Sweep{}}
	var cells []*rates.Cell
	for _, f := range folders {
		own := each(cellsOf(f.Results), func(c *rates.Cell) *rates.Cell { return called(f.Name, c) })
		cells = append(cells, own...)
		// Each folder gets an equal share of the curves, so that a large sweep does not hide the others.
		g.drawn = append(g.drawn, spaced(sound(own), max(mostLines/len(folders), 1))...)
	}
	g.drawn = spaced(g.drawn, mostLines)
	g.Grid = rates.NewGrid(cells)
	g.Distances = s.distances(g.Distances)
	if len(folders) == 1 && folders[0].Kind == store.KindSweep {
		g.fits = rates.New(folders[0].Results)
		if fixesSteps(folders[0].Results, g) {
			g.tuning, g.noRates = s.tuningOf(g), stepVaries(g)
		}
	}
	return g
}

func cellsOf(results *store.Results) []*rates.Cell {
	switch {
	case results.Kind == store.KindSweep:
		return rates.Arrange(results).Cells
	case len(results.Runs) > 0:
		run := &results.Runs[0]
		return []*rates.Cell{rates.Alone(run, results.LimitsByKey()[run.LimitKey])}
	}
	return each(results.Limits, func(limit *store.Limit) *rates.Cell {
		// A limit that was solved alone is told from the others by the swept values that its Setting spells out.
		c := rates.Alone(nil, limit)
		for k, axis := range results.Axes {
			for _, value := range axis.Values {
				if strings.Contains(", "+limit.Setting+", ", ", "+axis.Key+" = "+value.Text+", ") {
					c.Settings = append(c.Settings, rates.Setting{Key: axis.Key, Value: value, Axis: &results.Axes[k]})
				}
			}
		}
		return c
	})
}

// called puts a name before a point's settings.
func called(name string, c *rates.Cell) *rates.Cell {
	if name != "" {
		c.Settings = slices.Insert(c.Settings, 0, rates.Setting{Value: store.Value{Text: name}})
	}
	return c
}

// single reports whether the page is about one run, or one limit. Such a page shows it in detail.
func (g grid) single() bool { return len(g.Cells) == 1 && len(g.drawn) == 1 && len(g.fits.Groups) == 0 }

// detailed lists the observed times of a single run or limit, and nothing for a larger grid.
func (g grid) detailed() []rates.Sample {
	if !g.single() {
		return nil
	}
	return g.Cells[0].Samples
}

// rateGroups lists the few groups of runs whose rates are shown.
func (g grid) rateGroups() []*rates.Group {
	if g.noRates {
		return nil
	}
	return spaced(g.fits.Groups, mostGroups)
}

func (g grid) sound() []*rates.Cell { return sound(g.Cells) }

// omitted is a remark for a caption, if some points get no curve.
func (g grid) omitted() string { return ofShown(len(g.drawn), len(g.sound()), "points of the grid") }

// sound keeps the points that can be averaged.
func sound(cells []*rates.Cell) []*rates.Cell { return only(cells, (*rates.Cell).Sound) }

func cellName(c *rates.Cell) string { return cmp.Or(describe(c.Settings), "all seeds") }

func hasSeeds(cells []*rates.Cell) bool {
	return slices.ContainsFunc(cells, func(c *rates.Cell) bool { return c.Finished > 1 })
}

// trained reports whether a sample comes from a run. Otherwise it holds only the limit.
func trained(at rates.Sample) bool { return present(rates.Risk().Run(at)) }

func comparedOf(samples []rates.Sample) []rates.Sample {
	return only(samples, func(s rates.Sample) bool { return s.Compared() })
}

func timesOf(samples []rates.Sample) []float64 {
	return each(samples, func(s rates.Sample) float64 { return s.T })
}

// inTime is the mean over a point's seeds at each observed time.
func inTime(c *rates.Cell, read rates.Reading) []float64 {
	values := make([]float64, len(c.Samples))
	for i := range values {
		values[i] = c.Mean(i, read)
	}
	return values
}

// final reads the mean over a point's seeds at the end.
func final(read rates.Reading) func(*rates.Cell) float64 {
	return func(c *rates.Cell) float64 { return c.Mean(c.Last(), read) }
}

func finalError(q rates.Quantity) func(*rates.Cell) float64 {
	return func(c *rates.Cell) float64 { return row{c, c.Last(), q}.networkError() }
}

func numbers(cells []*rates.Cell, key string) []float64 {
	return each(cells, func(c *rates.Cell) float64 { return c.Number(key) })
}
