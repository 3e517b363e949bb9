package report

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

func sound(cells []*rates.Cell) []*rates.Cell { return only(cells, (*rates.Cell).Sound) }

func cellName(c *rates.Cell) string { return cmp.Or(describe(c.Settings), "all seeds") }

func hasSeeds(cells []*rates.Cell) bool {
	return slices.ContainsFunc(cells, func(c *rates.Cell) bool { return c.Finished > 1 })
}

// final reads the mean over a cell's seeds at the end.
func final(read rates.Reading) func(*rates.Cell) float64 {
	return func(c *rates.Cell) float64 { return c.Mean(c.Last(), read) }
}

func finalError(q rates.Quantity) func(*rates.Cell) float64 {
	return func(c *rates.Cell) float64 { return c.StandardError(c.Last(), q) }
}

func finalWithError(c *rates.Cell, q rates.Quantity) string {
	return withError(final(q.Run)(c), finalError(q)(c))
}

// followed lists the quantities that are drawn for each point of a grid.
func (s *subject) followed(grid rates.Grid) []rates.Quantity {
	own := only(grid.Means, func(q rates.Quantity) bool { return q.Kind == rates.OwnMean })
	return slices.Concat([]rates.Quantity{s.risk()}, s.scores(grid.Means), own[:min(len(own), mostInWords)])
}

// withStandard is followed, with the standard means that move.
func (s *subject) withStandard(grid rates.Grid) []rates.Quantity {
	return append(s.followed(grid), only(grid.Means, func(q rates.Quantity) bool {
		return q.Kind == rates.StandardMean && slices.ContainsFunc(grid.Cells, func(c *rates.Cell) bool {
			return pairOf("", c, q).moves()
		})
	})...)
}

// cellTable lists the points of the grid, without the columns that are empty.
func (s *subject) cellTable(grid rates.Grid) []figure.Table {
	all := sound(grid.Cells)
	cells := spaced(all, mostRows)
	if len(cells) == 0 {
		return nil
	}
	table := figure.Table{Header: []string{"Point", "Runs", "t"}}
	if hasSeeds(cells) {
		table.Caption = "Means over seeds, with their standard errors; distances are root mean squares."
	}
	table.Caption += ofShown(len(cells), len(all), "points")
	for _, c := range cells {
		runs := len(c.Values(0, rates.Risk().Run))
		table.Rows = append(table.Rows, []string{cellName(c), strconv.Itoa(runs), num(c.End())})
	}
	column := func(name string, read func(*rates.Cell) float64, write func(c *rates.Cell, x float64) string) {
		if values := each(cells, read); !allMissing(values) {
			table.Header = append(table.Header, name)
			for i, x := range values {
				table.Rows[i] = append(table.Rows[i], write(cells[i], x))
			}
		}
	}
	for _, q := range s.followed(grid) {
		column(quantityTitle(q), final(q.Run), func(c *rates.Cell, _ float64) string { return finalWithError(c, q) })
		column("In "+s.theLimit(), final(q.Limit), func(c *rates.Cell, x float64) string {
			return solved(x, final(q.Solver)(c))
		})
	}
	column("Least risk", leastRisk, func(_ *rates.Cell, x float64) string { return figure.Digits(x, 4) })
	for _, d := range withKeys(grid.Distances, rates.CouplingKey, rates.FunctionKey, rates.NormKey) {
		read := func(c *rates.Cell) float64 { return c.Final(d.Value).Value() }
		column(capital(d.Name), read, func(c *rates.Cell, x float64) string {
			if x < rates.Resolved*c.Final(d.Noise).Value() {
				return "inconclusive"
			}
			return num(x)
		})
	}
	return []figure.Table{table}
}

// keyAxis is the axis of a swept key.
func keyAxis(cells []*rates.Cell, key string) figure.Axis {
	values := numbers(cells, key)
	positive := only(values, func(x float64) bool { return x > 0 })
	log := len(positive) > 0 && (rates.IsResolution(key) || spansDecades(positive) || geometric(positive))
	log = log && !slices.ContainsFunc(values, func(x float64) bool { return x < 0 })
	return figure.Axis{Title: axisTitle(key), Log: log, Zero: slices.Contains(values, 0)}
}

// geometric reports whether positive values lie more evenly on a logarithmic axis, as 1, 2, 4, 8 do.
func geometric(values []float64) bool {
	lo, hi := slices.Min(values), slices.Max(values)
	onLog := math.Log(stat.GeometricMean(values, nil)/lo) / math.Log(hi/lo)
	onPlain := (stat.Mean(values, nil) - lo) / (hi - lo)
	const clearly = 0.05 // of the axis
	return math.Abs(onLog-0.5)+clearly < math.Abs(onPlain-0.5)
}

// finalFigures draws the end of the runs against a swept key.
func (s *subject) finalFigures(grid rates.Grid, key string, quantities []rates.Quantity,
	distances []rates.Distance,
) (figures []figure.Figure) {
	all := rates.Lines(grid.Cells, key)
	if len(all) == 0 {
		return nil
	}
	lines, x := spaced(all, mostLines), keyAxis(grid.Cells, key)
	remark := ofShown(len(lines), len(all), "lines")
	if slices.ContainsFunc(numbers(grid.Cells, key), math.IsNaN) {
		remark += " Points at which " + symbol(key) + " is not a number are left out."
	}
	for _, q := range quantities {
		f := s.finalFigure(lines, key, q)
		f.X, f.Caption = x, f.Caption+remark
		if len(f.Layers) > 0 {
			figures = append(figures, f)
		}
	}
	for _, d := range distances {
		f := s.spreadFigure(d, fileName("final", d.Key, key), symbol(key), x)
		for i, set := range lines {
			line := figure.Line{Legend: describe(set.Where), X: numbers(set.Cells, key), Color: figure.Nth(i)}
			s.addSpread(&f, line, finals(set.Cells, d.Value))
		}
		f.Caption += remark
		measured := only(grid.Cells, func(c *rates.Cell) bool { return present(c.Number(key) * final(d.Value)(c)) })
		if f.Y.Max > 0 && len(measured) > 1 {
			figures = append(figures, f)
		}
	}
	return figures
}

func (s *subject) finalFigure(lines []rates.Set, key string, q rates.Quantity) figure.Figure {
	f := figure.Figure{
		Name: fileName("final", quantityFile(q), key), Title: "Final " + q.Name + " against " + symbol(key),
		Y: figure.Axis{Title: "final " + q.Name},
	}
	var pairs []pair
	for _, line := range lines {
		p := pair{name: describe(line.Where), x: numbers(line.Cells, key), errors: each(line.Cells, finalError(q))}
		p.run, p.limit, p.isRisk = each(line.Cells, final(q.Run)), each(line.Cells, final(q.Limit)), isRisk(q)
		pairs = append(pairs, p)
		if hasSeeds(line.Cells) {
			f.Caption = "The mean over seeds."
		}
		if least := each(line.Cells, leastRisk); q.Key == "risk" && !allMissing(least) {
			curve := figure.Line{Series: joined("least over all laws", p.name), X: p.x, Y: least, Color: figure.Grey}
			if len(f.Layers) == 0 {
				curve.Legend = "least over all laws"
			}
			f.Add(curve)
		}
	}
	s.addPairs(&f, pairs...)
	if len(lines) == 1 {
		addErrorBand(&f, pairs[0].x, pairs[0].limit, each(lines[0].Cells, final(q.Solver)), limitColor, limitsError)
	}
	if slices.ContainsFunc(pairs, func(p pair) bool { return anyPositive(p.errors) }) {
		f.Caption += " Bars are two standard errors to either side."
	}
	return f
}

// timeFigures follows a few points of the grid through time.
func (s *subject) timeFigures(grid rates.Grid, quantities []rates.Quantity) (figures []figure.Figure) {
	all := sound(grid.Cells)
	cells := spaced(all, mostLines)
	if len(cells) == 0 {
		return nil
	}
	remark := ofShown(len(cells), len(all), "points of the grid")
	for _, q := range quantities {
		f := s.timeFigure(q)
		s.addPairs(&f, each(cells, func(c *rates.Cell) pair { return pairOf(describe(c.Settings), c, q) })...)
		if hasSeeds(cells) {
			f.Caption = "The mean over seeds."
		}
		f.Caption += remark
		if q.Key == "risk" {
			f.Caption += s.timeRemark
		}
		if len(f.Layers) > 0 {
			figures = append(figures, f)
		}
	}
	for _, d := range withKeys(grid.Distances, rates.CouplingKey, rates.FunctionKey, rates.NormKey, rates.SlicedKey) {
		f := s.spreadFigure(d, fileName(d.Key), "time", s.time)
		for k, c := range cells {
			estimates := make([]measure.Estimate, len(c.Samples))
			for i := range estimates {
				estimates[i] = c.At(i, d.Value).Estimate()
			}
			line := figure.Line{Legend: describe(c.Settings), X: timesOf(c.Samples), Color: figure.Nth(k)}
			s.addSpread(&f, line, estimates)
		}
		f.Caption += remark
		if f.Y.Max > 0 {
			figures = append(figures, f)
		}
	}
	return figures
}

// spreadFigure is an empty figure of a distance, for addSpread.
func (s *subject) spreadFigure(d rates.Distance, name, against string, x figure.Axis) figure.Figure {
	return figure.Figure{
		Name: name, Title: capital(d.Name) + " against " + against, X: x, Y: figure.Axis{Title: d.Name, Log: true},
	}
}

// addSpread draws estimates as a line, in its band if it has one, and widens a log axis to hold the line. The bands of
// two or three seeds can span decades, and must not set the scale.
func (s *subject) addSpread(f *figure.Figure, line figure.Line, estimates []measure.Estimate) {
	line.Legend = cmp.Or(line.Legend, s.runName()+" against "+s.theLimit())
	line.Y, line.Marks = each(estimates, func(e measure.Estimate) float64 { return e.Value }), true
	if len(only(estimates, func(e measure.Estimate) bool { return e.High > e.Low })) > 1 {
		f.Add(figure.Band{
			Series: line.Legend + ", 95% interval", X: line.X, Color: line.Color,
			Low:  each(estimates, func(e measure.Estimate) float64 { return e.Low }),
			High: each(estimates, func(e measure.Estimate) float64 { return e.High }),
		})
		f.Caption = "Root mean square over seeds, with 95% bands."
	}
	if !allMissing(line.Y) {
		f.Add(line)
		holdOnAxis(&f.Y, line.Y)
	}
}

func holdOnAxis(axis *figure.Axis, values []float64) {
	const room = 1.8
	for _, y := range values {
		if y > 0 {
			axis.Min = min(cmp.Or(axis.Min, math.Inf(1)), y/room)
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
