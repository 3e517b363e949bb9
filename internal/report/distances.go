package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/measure"
)

const floorCaption = "A floor is what N independent draws from the limit would give: its mean for W₁, its root mean square for W₂."

// distanceSection follows each distance of one run through time.
func distanceSection(run *store.Run, samples []rates.Sample) figure.Section {
	section := figure.Section{Heading: "Distance to the limit"}
	if samples = comparedOf(samples); len(samples) == 0 || last(samples).Limit == nil {
		return section
	}
	end := last(samples)
	distances := withoutEcho(rates.Distances(samples))
	section.Tables = []figure.Table{finalTable(end, distances)}
	draw := func(name, title, caption string, log bool, shown ...rates.Distance) {
		if len(shown) > 0 {
			f := distanceFigure(samples, shown, log)
			f.Name, f.Title, f.Caption = name, title, caption
			section.Figures = append(section.Figures, f)
		}
	}
	for _, c := range end.Limit.Coordinates {
		draw(fileName("wasserstein", c.Key), "Wasserstein distances between the laws of "+c.Label, floorCaption, false, rates.Wasserstein(c)...)
	}
	draw("sliced-wasserstein", "Sliced W₂ on the reduced space",
		"The root mean square of W₂ over fixed directions, beside what N independent draws from the limit would give.",
		false, withKeys(distances, rates.SlicedKey)...)
	if coupling := withKeys(distances, rates.CouplingKey, rates.CouplingMaxKey); end.Comparison.Coupling != nil {
		draw("coupling", "The coupling", fmt.Sprintf("The mean and the largest distance from a particle to its tracer, over %s.",
			count(end.Comparison.Coupling.Particles, "particle")), false, coupling...)
		if end.Comparison.Terms != nil {
			draw("coupling-terms", "The three terms of the coupling",
				"Sample noise parts SGD from population gradient descent, the time step parts that from its flow, and finite N parts the flow from the tracers.",
				true, append(coupling[:1:1], rates.CouplingTerms()...)...)
		}
		section.Figures = append(section.Figures, runGrowthFigure(run, samples, coupling[0])...)
	}
	return section
}

// withoutEcho drops the sliced W₂ where ‖w‖ is the only coordinate, since it then repeats that one's W₂.
func withoutEcho(distances []rates.Distance) []rates.Distance {
	if slices.ContainsFunc(distances, func(d rates.Distance) bool {
		return strings.HasPrefix(d.Key, "wasserstein2_") && d.Key != rates.NormKey
	}) {
		return distances
	}
	return slices.DeleteFunc(slices.Clone(distances), func(d rates.Distance) bool { return d.Key == rates.SlicedKey })
}

func withKeys(distances []rates.Distance, keys ...string) []rates.Distance {
	return slices.DeleteFunc(slices.Clone(distances), func(d rates.Distance) bool { return !slices.Contains(keys, d.Key) })
}

func distanceFigure(samples []rates.Sample, distances []rates.Distance, log bool) figure.Figure {
	times := timesOf(samples)
	f := figure.Figure{X: timeAxis(times), Y: figure.Axis{Title: "distance", Log: log}}
	colors := []figure.Color{figure.Blue, figure.Green, figure.Purple, figure.Amber}
	highest := 0.0
	for i, d := range distances {
		values := each(samples, d.Value)
		f.Add(figure.Line{Legend: d.Label, X: times, Y: values, Color: colors[i], Marks: true})
		if highest = max(highest, slices.Max(values)); d.Floor != nil {
			floors := each(samples, d.Floor)
			f.Add(figure.Line{Legend: "its floor", X: times, Y: floors, Color: colors[i], Dashed: true})
			highest = max(highest, slices.Max(floors))
		}
	}
	if !log {
		f.Y.Max = 1.05 * highest // from 0, so that heights compare
	}
	return f
}

func finalTable(end rates.Sample, distances []rates.Distance) figure.Table {
	table := figure.Table{Header: []string{"At t = " + exact(end.T), "Distance", "Floor", "Distance / floor"}}
	for _, d := range distances {
		value, floor := d.Value(end), math.NaN()
		if d.Floor != nil {
			floor = d.Floor(end)
		}
		row := []string{capital(d.Label), num(value), num(floor), ratio(value / floor)}
		if d.Key == rates.RiskGapKey {
			row[1] = withError(value, d.Noise(end))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func runGrowthFigure(run *store.Run, samples []rates.Sample, coupling rates.Distance) []figure.Figure {
	n := float64(run.N)
	growth := rates.GrowthOf(samples, coupling.Value, n, run.Epsilon)
	if !growth.C.Known() {
		return nil
	}
	line := figure.Line{Legend: "this run", X: timesOf(samples), Y: each(samples, rates.Ratio(coupling.Value, n, run.Epsilon)), Color: sgdColor, Marks: true}
	return []figure.Figure{growthFigure("growth", growth, line)}
}

// growthFigure sets lines of the coupling over the bound's shape against C·e^{Ct}.
func growthFigure(name string, growth rates.Growth, lines ...figure.Line) figure.Figure {
	f := figure.Figure{
		Name: name, Title: "Growth in time", X: figure.Axis{Title: "time t"},
		Y: figure.Axis{Title: "coupling / (√(εt) + εt + t/√N)", Log: true},
		Caption: fmt.Sprintf("The theorem bounds the expectation of this ratio by C·exp(Ct). The least C that covers every point is %s; the exponent that fits best is %s.",
			num(growth.Least), withInterval(growth.C, signed)),
	}
	var times, ratios []float64
	for _, line := range lines {
		f.Add(line)
		for i, ratio := range line.Y {
			if ratio > 0 {
				times, ratios = append(times, line.X[i]), append(ratios, ratio)
			}
		}
	}
	if len(times) == 0 {
		return f
	}
	end := slices.Max(times)
	fitted := func(t float64) float64 {
		return stat.GeometricMean(ratios, nil) * math.Exp(growth.C.Value*(t-stat.Mean(times, nil)))
	}
	f.Add(figure.Line{Legend: "fit: exp(" + num(growth.C.Value) + " t)", X: []float64{0, end}, Y: []float64{fitted(0), fitted(end)}, Color: figure.Green})
	// The bound is soon far above the data, so it is drawn only as far as the axis reaches.
	f.Y.Min, f.Y.Max = min(slices.Min(ratios), growth.Least)/1.3, 3*max(slices.Max(ratios), growth.Least)
	reach := min(end, math.Log(f.Y.Max/growth.Least)/growth.Least)
	f.Add(figure.Line{
		Legend: "bound: C = " + num(growth.Least), Color: figure.Black, Dashed: true,
		X: []float64{0, reach}, Y: []float64{growth.Least, growth.Least * math.Exp(growth.Least*reach)},
	})
	return f
}

func values(estimates []measure.Estimate) []float64 {
	return each(estimates, func(e measure.Estimate) float64 { return e.Value })
}
