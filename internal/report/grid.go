package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

// meanRisk is a cell's risk at its i-th time, averaged over the seeds, with the standard error of that.
func meanRisk(c *rates.Cell, i int) (mean, err float64) {
	risks := slices.DeleteFunc(c.At(i, func(s rates.Sample) float64 { return s.Risk }), math.IsNaN)
	mean, deviation := stat.MeanStdDev(risks, nil)
	if sampling := c.Samples[i].RiskSE; !(deviation > sampling) { // a few seeds can agree by chance
		deviation = sampling
	}
	return mean, stat.StdErr(deviation, float64(len(risks)))
}

func finalRisk(c *rates.Cell) (mean, err float64) { return meanRisk(c, len(c.Samples)-1) }

func limitRisk(s rates.Sample) float64 {
	if s.State == nil {
		return math.NaN()
	}
	return s.State.Risk
}

func finalLimitRisk(c *rates.Cell) float64 { return limitRisk(last(c.Samples)) }

func leastRisk(c *rates.Cell) float64 {
	if limit := last(c.Samples).Limit; limit != nil && limit.LeastRisk != nil {
		return *limit.LeastRisk
	}
	return math.NaN()
}

func cellName(c *rates.Cell) string { return cmp.Or(describe(c.Settings), "all seeds") }

// finalAnswer sums up the final risks, unless the sweep is only about rates.
func finalAnswer(sweep *rates.Sweep) []string {
	cells := sound(sweep.Cells)
	if len(cells) == 0 || len(sweep.Groups) == 1 && len(cells) > 1 && len(sweep.Distances) > 0 {
		return nil
	}
	mean := func(c *rates.Cell) float64 { m, _ := finalRisk(c); return m }
	furthest := func(measure func(*rates.Cell) float64) *rates.Cell {
		return slices.MaxFunc(cells, func(a, b *rates.Cell) int { return cmp.Compare(measure(a), measure(b)) })
	}
	worst, best := furthest(mean), furthest(func(c *rates.Cell) float64 { return -mean(c) })
	answer := []string{fmt.Sprintf("The final risk ranges from %s at %s to %s at %s.",
		withError(finalRisk(worst)), cellName(worst), withError(finalRisk(best)), cellName(best))}
	if len(cells) == 1 {
		answer[0] = fmt.Sprintf("The final risk is %s, as the mean of %s.", withError(finalRisk(best)), count(best.Finished, "run"))
	}
	gap := func(c *rates.Cell) float64 { return math.Abs(mean(c) - finalLimitRisk(c)) }
	if c := furthest(gap); !math.IsNaN(gap(c)) {
		_, err := finalRisk(c)
		answer = append(answer, fmt.Sprintf("It differs from the limit's by at most %s (%s).", withError(gap(c), err), cellName(c)))
	}
	excess := func(c *rates.Cell) float64 { return max(finalLimitRisk(c)-leastRisk(c), 0) }
	if c := furthest(excess); !math.IsNaN(excess(c)) {
		answer = append(answer, fmt.Sprintf("The limit ends at most %s above the least risk over all laws (%s).", figure.Digits(excess(c), 2), cellName(c)))
	}
	return answer
}

// cellTable lists the points of the grid, without the columns that are empty.
func cellTable(sweep *rates.Sweep) []figure.Table {
	all := sound(sweep.Cells)
	cells := spaced(all, mostRows)
	if len(cells) == 0 {
		return nil
	}
	table := figure.Table{
		Header:  []string{"Point", "Runs", "t", "Risk"},
		Caption: "The risk is the mean over seeds with its standard error; distances are root mean squares." + ofShown(len(cells), len(all), "points"),
		Rows: each(cells, func(c *rates.Cell) []string {
			return []string{cellName(c), strconv.Itoa(c.Finished), num(c.End()), withError(finalRisk(c))}
		}),
	}
	column := func(name string, digits int, read func(*rates.Cell) float64) {
		if column := each(cells, read); !allMissing(column) {
			table.Header = append(table.Header, name)
			for i, x := range column {
				table.Rows[i] = append(table.Rows[i], figure.Digits(x, digits))
			}
		}
	}
	column("Limit's risk", 4, finalLimitRisk)
	column("Least risk", 4, leastRisk)
	for _, d := range withKeys(sweep.Distances, rates.CouplingKey, rates.NormKey) {
		column(capital(d.Label), 3, func(c *rates.Cell) float64 { return c.Final(d.Value).Value() })
	}
	return []figure.Table{table}
}

func allMissing(values []float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return !math.IsNaN(x) })
}

// finalFigures draws the end of the runs against each swept key that the rate plots do not cover.
func finalFigures(sweep *rates.Sweep) []figure.Figure {
	var figures []figure.Figure
	for _, key := range sweep.Keys {
		all := rates.Lines(sweep.Cells, key)
		if len(all) == 0 || rates.IsResolution(key) && len(sweep.Distances) > 0 {
			continue
		}
		lines, x := spaced(all, mostLines), figure.Axis{Title: axisLabel(key), Log: spansDecades(numbers(sweep.Cells, key))}
		remark := ofShown(len(lines), len(all), "lines")
		risk := finalRiskFigure(lines, key)
		risk.X, risk.Caption = x, risk.Caption+remark
		figures = append(figures, risk)
		for _, d := range withKeys(sweep.Distances, rates.CouplingKey, rates.NormKey) {
			f := figure.Figure{
				Name: fileName("final", d.Key, key), Title: capital(d.Label) + " against " + symbol(key),
				Caption: seedsCaption + remark, X: x, Y: figure.Axis{Title: d.Label, Log: true},
			}
			for i, line := range lines {
				addSpread(&f, figure.Line{Legend: describe(line.Where), X: numbers(line.Cells, key), Color: figure.Nth(i)}, finals(line.Cells, d.Value))
			}
			if f.Y.Max > 0 {
				figures = append(figures, f)
			}
		}
	}
	return figures
}

func finalRiskFigure(lines []rates.Set, key string) figure.Figure {
	f := figure.Figure{
		Name: fileName("final-risk", key), Title: "Final risk against " + symbol(key), Y: figure.Axis{Title: "final risk"},
		Caption: "Points are SGD, as the mean over seeds with two standard errors to either side.",
	}
	var risks []float64
	for i, line := range lines {
		x := numbers(line.Cells, key)
		points := figure.Points{Legend: cmp.Or(describe(line.Where), "SGD"), X: x, Color: figure.Nth(i)}
		for _, c := range line.Cells {
			mean, err := finalRisk(c)
			points.Y, points.Low, points.High = append(points.Y, mean), append(points.Low, mean-2*err), append(points.High, mean+2*err)
		}
		least := figure.Line{Legend: "least over all laws", X: x, Y: each(line.Cells, leastRisk), Color: figure.Black}
		limit := figure.Line{Legend: "limit", X: x, Y: each(line.Cells, finalLimitRisk), Color: points.Color, Dashed: true}
		if len(lines) == 1 {
			limit.Color = limitColor
		}
		for _, curve := range []figure.Line{least, limit} {
			if i > 0 {
				curve.Legend = ""
			}
			if !allMissing(curve.Y) {
				f.Add(curve)
			}
		}
		f.Add(points)
		risks = append(risks, points.Y...)
	}
	f.Y.Log = spansDecades(risks)
	return f
}

// timeFigures follows a few points of the grid through time.
func timeFigures(sweep *rates.Sweep) []figure.Figure {
	all := sound(sweep.Cells)
	cells := spaced(all, mostLines)
	if len(cells) == 0 {
		return nil
	}
	x, remark := timeAxis(timesOf(cells[0].Samples)), ofShown(len(cells), len(all), "points of the grid")
	risk := riskCurves(cells)
	risk.X, risk.Caption = x, risk.Caption+remark
	figures := []figure.Figure{risk}
	for _, d := range withKeys(sweep.Distances, rates.CouplingKey, rates.NormKey, rates.SlicedKey) {
		f := figure.Figure{
			Name: fileName(d.Key), Title: capital(d.Label) + " against time", Caption: seedsCaption + remark,
			X: x, Y: figure.Axis{Title: d.Label, Log: true},
		}
		for k, c := range cells {
			estimates := make([]measure.Estimate, len(c.Samples))
			for i := range estimates {
				estimates[i] = c.At(i, d.Value).Estimate()
			}
			addSpread(&f, figure.Line{Legend: cellName(c), X: timesOf(c.Samples), Color: figure.Nth(k)}, estimates)
		}
		if f.Y.Max > 0 {
			figures = append(figures, f)
		}
	}
	return figures
}

func riskCurves(cells []*rates.Cell) figure.Figure {
	f := figure.Figure{Name: "risk", Title: "Risk against time", Y: figure.Axis{Title: "risk E(y − ŷ)²"}, Caption: "The mean over seeds."}
	var risks []float64
	var limits []figure.Layer
	for k, c := range cells {
		line := figure.Line{Legend: cellName(c), X: timesOf(c.Samples), Color: figure.Nth(k), Marks: true}
		for i := range c.Samples {
			mean, _ := meanRisk(c, i)
			line.Y = append(line.Y, mean)
		}
		f.Add(line)
		risks = append(risks, line.Y...)
		limit := c.Samples[0].Limit
		if limit != nil && !slices.ContainsFunc(cells[:k], func(other *rates.Cell) bool { return other.Samples[0].Limit == limit }) {
			curve := figure.Line{X: line.X, Y: each(c.Samples, limitRisk), Color: figure.Black, Dashed: true}
			if len(limits) == 0 {
				curve.Legend = "limit"
			}
			if slices.ContainsFunc(cells, func(other *rates.Cell) bool { return other.Samples[0].Limit != limit }) {
				curve.Color = line.Color
			}
			limits = append(limits, curve)
		}
	}
	f.Add(limits...)
	f.Y.Log = spansDecades(risks)
	return f
}
