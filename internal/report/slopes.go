package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

const seedsCaption = "Root mean square over seeds, with 95% bands."

// rateSection shows one group's slopes. The tag tells its files from those of other groups.
func rateSection(sweep *rates.Sweep, g *rates.Group, tag string) figure.Section {
	section := figure.Section{Heading: "Rates"}
	keys := resolutionKeys(sweep, g)
	if len(keys) == 0 {
		return section
	}
	if name := groupName(g); name != "" {
		section.Heading += " with " + name
	}
	section.Tables = []figure.Table{slopeTable(sweep, g)}
	distances := leading(sweep)
	if len(sweep.Groups) > 2 {
		distances = distances[:min(len(distances), 1)]
	}
	add := func(f figure.Figure) {
		if len(f.Layers) > 0 {
			f.Name = fileName(f.Name, tag)
			section.Figures = append(section.Figures, f)
		}
	}
	terms := slices.DeleteFunc(slices.Clone(sweep.Distances), func(d rates.Distance) bool { return d.Order == nil })
	for _, d := range append(distances, terms...) {
		for _, key := range keys {
			add(rateFigure(g, d, key))
		}
		if d.Key == rates.CouplingKey {
			add(collapseFigure(g, d))
			add(groupGrowthFigure(g, d))
		}
	}
	return section
}

// addSpread draws estimates as a line in its band, and widens a log axis to hold the line. The bands of
// two or three seeds can span decades, and must not set the scale.
func addSpread(f *figure.Figure, line figure.Line, estimates []measure.Estimate) {
	line.Y, line.Marks = values(estimates), true
	f.Add(figure.Band{
		X: line.X, Color: line.Color,
		Low:  each(estimates, func(e measure.Estimate) float64 { return e.Low }),
		High: each(estimates, func(e measure.Estimate) float64 { return e.High }),
	}, line)
	holdOnAxis(&f.Y, line.Y)
}

func holdOnAxis(axis *figure.Axis, values []float64) {
	const room = 1.8
	for _, y := range values {
		if y > 0 {
			if axis.Min == 0 || y/room < axis.Min {
				axis.Min = y / room
			}
			axis.Max = max(axis.Max, y*room)
		}
	}
}

func numbers(cells []*rates.Cell, key string) []float64 {
	return each(cells, func(c *rates.Cell) float64 { return c.Number(key) })
}

func finals(cells []*rates.Cell, read rates.Reading) []measure.Estimate {
	return each(cells, func(c *rates.Cell) measure.Estimate { return c.Final(read).Estimate() })
}

func axisLabel(key string) string {
	if label, ok := map[string]string{rates.ParticlesKey: "particles N", rates.EpsilonKey: "step size ε"}[key]; ok {
		return label
	}
	if symbol(key) != key {
		return fmt.Sprintf("%s (%s)", symbol(key), key)
	}
	return key
}

// lineName says what tells a line from the others of its group.
func lineName(line rates.Set, g *rates.Group) string {
	return describe(slices.DeleteFunc(slices.Clone(line.Where), func(s rates.Setting) bool { return slices.Contains(g.Where, s) }))
}

// rateFigure is the log-log plot of a distance at the final time against N or ε.
func rateFigure(g *rates.Group, d rates.Distance, key string) figure.Figure {
	slope, all := g.Fits[d.Key].Slopes[key], rates.Lines(g.Cells, key)
	lines := spaced(all, mostLines)
	f := figure.Figure{
		Name: fileName("rate", d.Key, rates.AxisName(key)), Title: capital(d.Label) + " against " + symbol(key),
		X: figure.Axis{Title: axisLabel(key), Log: true}, Y: figure.Axis{Title: d.Label, Log: true},
		Caption: seedsCaption + ofShown(len(lines), len(all), "lines"),
	}
	var ringed figure.Points
	for i, line := range lines {
		name := lineName(line, g)
		if name == "" {
			name = "SGD"
		}
		addSpread(&f, figure.Line{Legend: name, X: numbers(line.Cells, key), Color: figure.Nth(i)}, finals(line.Cells, d.Value))
		for _, c := range line.Cells {
			if slices.Contains(slope.Cells, c) {
				ringed.X, ringed.Y = append(ringed.X, c.Number(key)), append(ringed.Y, c.Final(d.Value).Value())
			}
		}
	}
	if f.Y.Max == 0 {
		return figure.Figure{}
	}
	addBaseline(&f, lines, d, key)
	if len(ringed.X) == 0 {
		f.Caption += " No slope is fitted: the table says why."
		return f
	}
	ringed.Legend, ringed.Color, ringed.Ring = "fitted: slope "+signed(slope.Value), figure.Black, true
	expected := g.Expected(d, key)
	f.Add(ringed, figure.Slope{
		Legend: "slope " + fraction(expected), Slope: expected,
		X: stat.GeometricMean(ringed.X, nil), Y: stat.GeometricMean(ringed.Y, nil) / 1.5,
	})
	f.Caption += fmt.Sprintf(" The ringed points give the slope %s.", withInterval(slope.Estimate, signed))
	return f
}

// addBaseline draws what the distance would be with no error of its own: its floor, or its noise.
func addBaseline(f *figure.Figure, lines []rates.Set, d rates.Distance, key string) {
	read, label := d.Floor, "floor"
	if d.Key == rates.RiskGapKey {
		read, label = d.Noise, "its error"
	} else if read == nil || key != rates.ParticlesKey {
		return
	}
	cells := slices.MaxFunc(lines, func(a, b rates.Set) int { return len(a.Cells) - len(b.Cells) }).Cells
	baseline := figure.Line{Legend: label, X: numbers(cells, key), Y: values(finals(cells, read)), Color: figure.Grey, Dashed: true}
	f.Add(baseline)
	holdOnAxis(&f.Y, baseline.Y)
}

// collapseFigure shows the whole grid falling on one curve: √N·distance depends on Nε alone.
func collapseFigure(g *rates.Group, d rates.Distance) figure.Figure {
	terms := g.Fits[d.Key].Terms
	if terms == nil {
		return figure.Figure{}
	}
	f := figure.Figure{
		Name: fileName("collapse", d.Key), Title: "Both terms at once",
		X: figure.Axis{Title: "Nε", Log: true}, Y: figure.Axis{Title: "√N × " + d.Label, Log: true},
		Caption: fmt.Sprintf("If %s² = A/N + B·ε, every point of the grid lies on this curve. Bars are 95%% intervals.", d.Label),
	}
	var products []float64
	for i, line := range spaced(rates.Lines(g.Cells, rates.ParticlesKey), mostLines) {
		points := figure.Points{Legend: lineName(line, g), Color: figure.Nth(i)}
		for _, c := range line.Cells {
			e, root := c.Final(d.Value).Estimate(), math.Sqrt(c.N)
			points.X, points.Y = append(points.X, c.N*c.Epsilon), append(points.Y, root*e.Value)
			points.Low, points.High = append(points.Low, root*e.Low), append(points.High, root*e.High)
		}
		f.Add(points)
		holdOnAxis(&f.Y, points.Y)
		products = append(products, points.X...)
	}
	x := floats.LogSpan(make([]float64, 60), slices.Min(products), slices.Max(products))
	f.Add(figure.Line{
		Legend: fmt.Sprintf("√(%s + %s Nε)", num(terms.A.Value), num(terms.B.Value)), Color: figure.Black, Dashed: true,
		X: x, Y: each(x, func(product float64) float64 { return terms.At(1, product) }),
	})
	return f
}

func groupGrowthFigure(g *rates.Group, coupling rates.Distance) figure.Figure {
	if !g.Growth.C.Known() {
		return figure.Figure{}
	}
	all := sound(g.Cells)
	lines := each(spaced(all, mostRows), func(c *rates.Cell) figure.Line {
		line := figure.Line{X: timesOf(c.Samples), Color: sgdColor, Faint: true}
		for i := range c.Samples {
			line.Y = append(line.Y, c.At(i, rates.Ratio(coupling.Value, c.N, c.Epsilon)).Value())
		}
		return line
	})
	lines[0].Legend = "each N and ε"
	f := growthFigure("growth", g.Growth, lines...)
	f.Caption += ofShown(len(lines), len(all), "lines")
	return f
}

func sound(cells []*rates.Cell) []*rates.Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c *rates.Cell) bool { return !c.Sound() })
}
