package report

import (
	"math"
	"slices"
	"strconv"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

// finalSection sets the points of the grid side by side at their final time.
func (s *subject) finalSection(g grid) figure.Section {
	if g.single() {
		return figure.Section{} // the opening table says the same
	}
	quantities := append(s.scores(g), ownMeans(g)...)
	distances := mainDistances(g.Distances)
	section := figure.Section{Heading: "At the final time", Tables: s.furtherTable(g, quantities, distances)}
	for _, key := range g.Keys {
		shown := distances
		if rates.IsRateKey(key) && len(g.rateGroups()) > 0 {
			shown = nil // the sections on rates draw them
		}
		section.Figures = append(section.Figures, s.finalFigures(g, key, quantities, shown)...)
	}
	return section
}

// furtherTable has what the opening table leaves out of each point of the grid.
func (s *subject) furtherTable(g grid, quantities, distances []rates.Quantity) []figure.Table {
	t := s.pointTable(g.sound())
	for _, q := range quantities {
		if q.Name != observe.Risk && !slices.Contains(s.openingTestScores(), q.Name) {
			s.valueColumns(t, q)
		}
	}
	t.column("Least risk", func(r row) string { return entry(leastRisk(r.Cell), leastError(r.Cell), valueDigits) })
	for _, d := range distances {
		t.column(capital(d.Symbol), func(r row) string { return r.of(d).distance() })
	}
	if len(t.Header) == t.Labels {
		return nil
	}
	if hasSeeds(g.Cells) {
		t.Caption += " Distances are root mean squares over the seeds."
	}
	return []figure.Table{t.Table}
}

// finalFigures draws the end of the runs against a swept key.
func (s *subject) finalFigures(g grid, key string, quantities, distances []rates.Quantity) (figures []figure.Figure) {
	all := rates.Lines(g.Cells, key)
	if len(all) == 0 {
		return nil
	}
	remark := ""
	if slices.ContainsFunc(numbers(g.Cells, key), math.IsNaN) {
		remark = " Points at which " + symbol(key) + " is not a number are left out."
	}
	for _, shown := range append(trainingAndTest(quantities), slices.Collect(slices.Chunk(quantities, 1))...) {
		lines := spaced(all, mostLines/len(shown))
		f := s.finalFigure(lines, key, shown)
		f.X, f.Caption = keyAxis(g.Cells, key), f.Caption+ofShown(len(lines), len(all), "lines")+remark
		if len(f.Layers) > 0 {
			markDiverged(&f, g, lines, key, len(shown))
			figures = append(figures, f)
		}
	}
	for _, d := range distances {
		f, _ := s.finalDistanceFigure(rates.Set{Cells: g.Cells}, d, key)
		f.Name, f.Caption = fileName("final", d.Name, key), f.Caption+remark
		known := only(g.Cells, func(c *rates.Cell) bool { return present(c.Number(key) * final(d.Distance)(c)) })
		if f.Y.Max > 0 && len(known) > 1 {
			figures = append(figures, f)
		}
	}
	return figures
}

// finalFigure draws the final value of a quantity, or of a score on the training and the test rows, against a swept
// key. It has a curve of each for each line of the grid.
func (s *subject) finalFigure(lines []rates.Set, key string, quantities []rates.Quantity) figure.Figure {
	file, name := together(quantities)
	f := figure.Figure{
		Name: fileName("final", file, key), Title: "Final " + name + " against " + axisTitle(key),
		Y: figure.Axis{Title: "final " + name},
	}
	var pairs []pair
	for _, line := range lines {
		x := numbers(line.Cells, key)
		for _, q := range quantities {
			p := pair{name: curveName(q, quantities, line.Where), x: x, errors: each(line.Cells, finalError(q))}
			p.run, p.limit = each(line.Cells, final(q.Run)), each(line.Cells, final(q.Limit))
			p.limitErrors, p.quantity = each(line.Cells, final(q.Solver)), q
			pairs = append(pairs, p)
		}
		if hasSeeds(line.Cells) {
			f.Caption = "The mean over seeds."
		}
		if least := each(line.Cells, leastRisk); quantities[0].Name == observe.Risk && !allMissing(least) {
			series := joined("least over all laws", describe(line.Where))
			curve := figure.Line{Series: series, X: x, Y: least, Color: figure.Grey}
			if len(f.Layers) == 0 {
				curve.Legend = "least over all laws"
			}
			f.Add(curve)
		}
	}
	s.addPairs(&f, pairs...)
	addLimitErrors(&f, pairs, quantities...)
	if slices.ContainsFunc(pairs, func(p pair) bool { return anyPositive(p.errors) }) {
		f.Caption += " Bars are two standard errors to either side."
	}
	return f
}

// markDiverged puts a cross above each point of the lines at which a run diverged, in the colour of the line's first
// curve.
func markDiverged(f *figure.Figure, g grid, lines []rates.Set, key string, curvesOfALine int) {
	diverged := only(g.Cells, func(c *rates.Cell) bool { return c.Diverged > 0 && present(c.Number(key)) })
	rows := 0
	for _, set := range rates.Along(diverged, key) {
		i := slices.IndexFunc(lines, func(line rates.Set) bool { return slices.Equal(line.Where, set.Where) })
		if i >= 0 {
			series, color := joined("diverged", describe(set.Where)), figure.Nth(i*curvesOfALine)
			f.Add(figure.Crosses{Series: series, X: numbers(set.Cells, key), Row: rows, Color: color})
			rows++
		}
	}
	if rows > 0 {
		f.Add(figure.Crosses{Legend: "diverged", Color: figure.Black})
	}
}

// divergedSection lists the runs of a sweep that diverged.
func divergedSection(f Folder) figure.Section {
	diverged := only(f.Runs, func(run store.Run) bool { return run.Status == store.Diverged })
	if f.Kind != store.KindSweep || len(diverged) == 0 {
		return figure.Section{}
	}
	table := figure.Table{
		Header:  []string{"Run", "Step", "t", "What to change"},
		Caption: ofShown(mostRows, len(diverged), "runs"),
	}
	for _, run := range spaced(diverged, mostRows) {
		table.Rows = append(table.Rows, []string{
			joined(f.Name, describe(rates.Settings(f.Axes, &run))), strconv.FormatInt(run.DivergedStep, 10),
			num(float64(run.DivergedStep) * run.Epsilon), capital(run.Remedy()),
		})
	}
	return figure.Section{Heading: "Runs that diverged", Tables: []figure.Table{table}}
}

// finalDistanceFigure draws a distance at the final time against a swept key, with a curve for each of a few lines of
// the grid. It returns those lines too. The legend leaves out the settings that all the points share.
func (s *subject) finalDistanceFigure(points rates.Set, d rates.Quantity, key string) (figure.Figure, []rates.Set) {
	all := rates.Lines(points.Cells, key)
	lines, f := spaced(all, mostLines), s.spreadFigure(d, symbol(key), keyAxis(points.Cells, key))
	for i, set := range lines {
		line := figure.Line{Legend: lineName(set, points), X: numbers(set.Cells, key), Color: figure.Nth(i)}
		s.addSpread(&f, line, finals(set.Cells, d.Distance))
	}
	f.Caption += ofShown(len(lines), len(all), "lines")
	return f, lines
}
