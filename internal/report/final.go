package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

func finalWithError(c *rates.Cell, q rates.Quantity) string {
	return measured(final(q.Run)(c), max(finalError(q)(c), final(rounding(q))(c)))
}

// finalSection sets the points of the grid side by side at their final time.
func (s *subject) finalSection(g grid) figure.Section {
	if g.single() {
		return figure.Section{} // its sentences say the same
	}
	quantities := append(s.scores(g), ownMeans(g)...)
	distances := mainDistances(g.Distances)
	section := figure.Section{Heading: "At the final time", Tables: s.cellTable(g.sound(), quantities, distances)}
	for _, key := range g.Keys {
		shown := distances
		if rates.IsRateKey(key) && len(g.fits.Groups) > 0 {
			shown = nil // the sections on rates draw them
		}
		section.Figures = append(section.Figures, s.finalFigures(g, key, quantities, shown)...)
	}
	return section
}

// cellTable lists the points of the grid, without the columns that are empty.
func (s *subject) cellTable(all []*rates.Cell, quantities, distances []rates.Quantity) []figure.Table {
	cells := spaced(all, mostRows)
	if len(cells) == 0 {
		return nil
	}
	table := figure.Table{Header: []string{"Point", "t"}}
	if hasSeeds(cells) {
		table.Caption = "Means over seeds, with their standard errors; distances are root mean squares."
	}
	table.Caption += ofShown(len(cells), len(all), "points")
	for _, c := range cells {
		table.Rows = append(table.Rows, []string{cellName(c), num(c.End())})
	}
	column := func(name string, read func(*rates.Cell) float64, write func(c *rates.Cell, x float64) string) {
		if values := each(cells, read); !allMissing(values) {
			table.Header = append(table.Header, name)
			for i, x := range values {
				table.Rows[i] = append(table.Rows[i], write(cells[i], x))
			}
		}
	}
	runs := func(c *rates.Cell) float64 { return cmp.Or(float64(len(c.Values(0, rates.Risk().Run))), math.NaN()) }
	column("Runs", runs, func(_ *rates.Cell, x float64) string { return num(x) })
	for _, q := range quantities {
		column(quantityTitle(q), final(q.Run), func(c *rates.Cell, _ float64) string { return finalWithError(c, q) })
		column(quantityTitle(q)+" of "+s.theLimit(), final(q.Limit), func(c *rates.Cell, x float64) string {
			return limitValue(q, last(c.Samples), x, final(q.Solver)(c))
		})
	}
	column("Least risk", leastRisk, func(c *rates.Cell, x float64) string { return measured(x, leastError(c)) })
	for _, d := range distances {
		read := func(c *rates.Cell) float64 { return c.Final(d.Distance).Value() }
		column(capital(d.Symbol), read, func(c *rates.Cell, x float64) string {
			if x < rates.Resolved*c.Final(d.Noise).Value() {
				return "inconclusive"
			}
			err := math.Hypot(c.StandardError(c.Last(), d.Distance, d.Sampling), final(d.Solver)(c))
			return figure.Measured(x, err, distanceDigits)
		})
	}
	return []figure.Table{table}
}

// finalFigures draws the end of the runs against a swept key.
func (s *subject) finalFigures(g grid, key string, quantities, distances []rates.Quantity) (figures []figure.Figure) {
	all := rates.Lines(g.Cells, key)
	if len(all) == 0 {
		return nil
	}
	lines, remark := spaced(all, mostLines), ""
	if slices.ContainsFunc(numbers(g.Cells, key), math.IsNaN) {
		remark = " Points at which " + symbol(key) + " is not a number are left out."
	}
	for _, q := range quantities {
		f := s.finalFigure(lines, key, q)
		f.X, f.Caption = keyAxis(g.Cells, key), f.Caption+ofShown(len(lines), len(all), "lines")+remark
		if len(f.Layers) > 0 {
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

// finalFigure draws the final value of one quantity against a swept key, with a curve for each line of the grid.
func (s *subject) finalFigure(lines []rates.Set, key string, q rates.Quantity) figure.Figure {
	f := figure.Figure{
		Name: fileName("final", quantityFile(q), key), Title: "Final " + q.Symbol + " against " + symbol(key),
		Y: figure.Axis{Title: "final " + q.Symbol},
	}
	var pairs []pair
	for _, line := range lines {
		p := pair{name: describe(line.Where), x: numbers(line.Cells, key), errors: each(line.Cells, finalError(q))}
		p.run, p.limit, p.isRisk = each(line.Cells, final(q.Run)), each(line.Cells, final(q.Limit)), isRisk(q)
		pairs = append(pairs, p)
		if hasSeeds(line.Cells) {
			f.Caption = "The mean over seeds."
		}
		if least := each(line.Cells, leastRisk); q.Name == observe.Risk && !allMissing(least) {
			curve := figure.Line{Series: joined("least over all laws", p.name), X: p.x, Y: least, Color: figure.Grey}
			if len(f.Layers) == 0 {
				curve.Legend = "least over all laws"
			}
			f.Add(curve)
		}
	}
	s.addPairs(&f, pairs...)
	if len(lines) == 1 {
		addErrorBand(&f, pairs[0].x, pairs[0].limit, each(lines[0].Cells, final(q.Solver)), figure.Grey, limitsError)
	}
	if slices.ContainsFunc(pairs, func(p pair) bool { return anyPositive(p.errors) }) {
		f.Caption += " Bars are two standard errors to either side."
	}
	return f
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
