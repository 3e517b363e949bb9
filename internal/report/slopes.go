package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

// rateSections has a section for each of a few groups of runs that differ only in N and ε.
func (s *subject) rateSections(g grid) (sections []figure.Section) {
	groups := g.rateGroups()
	for i, group := range groups {
		sections = append(sections, s.rateSection(g, group, numbered(i, len(groups))))
	}
	return sections
}

// rateSection shows one group's slopes. The tag ends the names of its files, to tell them from those of other groups.
func (s *subject) rateSection(g grid, group *rates.Group, tag string) figure.Section {
	section := figure.Section{Heading: "Rates"}
	keys := resolutionKeys(g, group)
	if len(keys) == 0 {
		return section
	}
	if name := groupName(group); name != "" {
		section.Heading += " with " + name
	}
	section.Tables = []figure.Table{slopeTable(g, group)}
	distances := leading(g)
	if len(g.fits.Groups) > 2 {
		distances = distances[:min(len(distances), 1)]
	}
	add := func(f figure.Figure) {
		if len(f.Layers) > 0 {
			f.Name = fileName(f.Name, tag)
			if tag != "" {
				f.Title += ", with " + groupName(group) // the figure may be shown outside its section
			}
			section.Figures = append(section.Figures, f)
		}
	}
	for _, key := range keys {
		add(s.bothRatesFigure(group, withKeys(distances, observe.Coupling, observe.FunctionDistance), key))
	}
	for _, d := range append(distances, only(g.Distances, isTerm)...) {
		for _, key := range keys {
			add(s.rateFigure(group, d, key))
		}
		if d.Name == observe.Coupling {
			add(s.growthFigure(group.Growth, sound(group.Cells)))
		}
		if d.Name == observe.Coupling || d.Name == observe.FunctionDistance {
			add(collapseFigure(group, d))
		}
	}
	return section
}

// lineName says what tells a line from the others of its group.
func lineName(line, group rates.Set) string {
	return describe(only(line.Where, func(s rates.Setting) bool { return !slices.Contains(group.Where, s) }))
}

// rateFigure is the log-log plot of a distance at the final time against N or ε, with the fitted points ringed.
func (s *subject) rateFigure(group *rates.Group, d rates.Quantity, key string) figure.Figure {
	f, lines := s.finalDistanceFigure(group.Set, d, key)
	if f.Y.Max == 0 {
		return figure.Figure{}
	}
	f.Name = fileName("rate", d.Name, rates.AxisName(key))
	addBaseline(&f, lines, d, key)
	slope := group.Fits[d.Name].Slopes[key]
	ringed := figure.Points{Legend: "fitted: slope " + signed(slope.Value), Color: figure.Black, Ring: true}
	for _, set := range lines {
		for _, c := range only(set.Cells, func(c *rates.Cell) bool { return slices.Contains(slope.Cells, c) }) {
			ringed.X, ringed.Y = append(ringed.X, c.Number(key)), append(ringed.Y, c.Final(d.Distance).Value())
		}
	}
	if len(ringed.X) == 0 {
		f.Caption += " No slope is fitted: the table of rates says why."
		return f
	}
	f.Add(ringed)
	addExpected(&f, slope.Expected, ringed.X, ringed.Y)
	f.Caption += fmt.Sprintf(" The ringed points give the slope %s.", exponent(slope.Estimate))
	return f
}

// addExpected draws the theorem's slope a little below some points, if it gives one.
func addExpected(f *figure.Figure, slope float64, x, y []float64) {
	const below = 1.5
	if slope != 0 {
		legend := "slope " + fraction(slope)
		middle, height := stat.GeometricMean(x, nil), stat.GeometricMean(y, nil)
		f.Add(figure.Slope{Legend: legend, Slope: slope, X: middle, Y: height / below})
	}
}

// bothRatesFigure draws the coupling and the function distance together, where each is one line with a slope.
func (s *subject) bothRatesFigure(group *rates.Group, both []rates.Quantity, key string) figure.Figure {
	lines := rates.Lines(group.Cells, key)
	if len(both) < 2 || len(lines) != 1 {
		return figure.Figure{}
	}
	f := figure.Figure{
		Name: fileName("rates", rates.AxisName(key)), Title: "Both distances against " + symbol(key),
		X: keyAxis(group.Cells, key), Y: figure.Axis{Title: "distance to " + s.theLimit(), Log: true},
		Note: joined(s.runName(), groupName(group)),
	}
	var lowest []*rates.Cell
	var heights []float64
	var expected float64
	for i, d := range both {
		slope := group.Fits[d.Name].Slopes[key]
		if !slope.Known() {
			return figure.Figure{}
		}
		line := figure.Line{Legend: d.Symbol + ": slope " + signed(slope.Value), X: numbers(lines[0].Cells, key)}
		line.Color = distanceColor(i)
		s.addSpread(&f, line, finals(lines[0].Cells, d.Distance))
		fitted := each(slope.Cells, func(c *rates.Cell) float64 { return c.Final(d.Distance).Value() })
		if i == 0 || stat.GeometricMean(fitted, nil) < stat.GeometricMean(heights, nil) {
			lowest, heights, expected = slope.Cells, fitted, slope.Expected
		}
	}
	addExpected(&f, expected, numbers(lowest, key), heights)
	if slices.ContainsFunc(both, func(d rates.Quantity) bool {
		return len(group.Fits[d.Name].Slopes[key].Cells) < len(lines[0].Cells)
	}) {
		f.Caption += " Not every point is fitted: the table of rates says why."
	}
	return f
}

// addBaseline draws the two levels below which a distance means little: its floor, and the error of measuring it.
func addBaseline(f *figure.Figure, lines []rates.Set, d rates.Quantity, key string) {
	cells := slices.MaxFunc(lines, func(a, b rates.Set) int { return len(a.Cells) - len(b.Cells) }).Cells
	draw := func(legend string, read rates.Reading, color figure.Color) {
		y := each(cells, func(c *rates.Cell) float64 { return c.Final(read).Value() })
		if slices.ContainsFunc(y, func(y float64) bool { return y > f.Y.Min/rates.Resolved }) {
			f.Add(figure.Line{Legend: legend, X: numbers(cells, key), Y: y, Color: color, Dashed: true})
		}
	}
	if key == rates.ParticlesKey {
		widenToHold(&f.Y, each(cells, final(d.Floor)))
		draw("floor", d.Floor, figure.Black)
	}
	draw("its error", d.Noise, figure.Grey)
}

// collapseFigure shows the whole grid falling on one curve. Where the fit is A/N and one term in ε, √N × distance
// depends only on N times the size of that term.
func collapseFigure(group *rates.Group, d rates.Quantity) figure.Figure {
	fit := group.Fits[d.Name].Terms
	if fit == nil {
		return figure.Figure{}
	}
	terms, other, x := fit.Terms, measure.SampleNoise, "Nε/batch"
	if !terms[measure.FiniteN].Known() || terms[measure.SampleNoise].Known() == terms[measure.TimeStep].Known() {
		return figure.Figure{}
	}
	if terms[measure.TimeStep].Known() {
		other, x = measure.TimeStep, "Nε²"
	}
	f := figure.Figure{
		Name: fileName("collapse", d.Name), Title: "Both terms at once",
		X: figure.Axis{Title: x, Log: true}, Y: figure.Axis{Title: "√N × " + d.Symbol, Log: true},
		Caption: fmt.Sprintf("If %s² = A/N + %s, every point of the grid lies on this curve.",
			d.Symbol, rates.TermFormulas[other]),
	}
	if hasSeeds(sound(group.Cells)) {
		f.Caption += " Bars are 95% intervals."
	}
	var products []float64
	for i, line := range spaced(rates.Lines(group.Cells, rates.ParticlesKey), mostLines) {
		points := figure.Points{Legend: lineName(line, group.Set), Color: figure.Nth(i)}
		for _, c := range line.Cells {
			e, root := c.Final(d.Distance).Estimate(), math.Sqrt(c.N)
			points.X, points.Y = append(points.X, c.N*c.Sizes()[other]), append(points.Y, root*e.Value)
			points.Low, points.High = append(points.Low, root*e.Low), append(points.High, root*e.High)
		}
		f.Add(points)
		widenToHold(&f.Y, points.Y)
		products = append(products, only(points.X, func(x float64) bool { return x > 0 })...)
	}
	if len(products) == 0 {
		return figure.Figure{}
	}
	a, b := terms[measure.FiniteN].Value, terms[other].Value
	curve := figure.Line{Color: figure.Black, Dashed: true}
	curve.Legend = fmt.Sprintf("fit: √(%s + %s %s)", figure.Digits(a, 2), figure.Digits(b, 2), x)
	curve.X = floats.LogSpan(make([]float64, 60), slices.Min(products), slices.Max(products))
	curve.Y = each(curve.X, func(product float64) float64 { return math.Sqrt(a + b*product) })
	f.Add(curve)
	return f
}
