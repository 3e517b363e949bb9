package report

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
)

// expected reads the standard deviation that theory gives a quantity of one network, or NaN if it gives none.
func expected(q rates.Quantity) rates.Reading {
	return func(at rates.Sample) float64 {
		if at.Run.N == 0 {
			return math.NaN() // a limit that was solved alone
		}
		variance, known := at.Run.Expected(at.State, source(q))
		switch {
		case !known:
			return math.NaN()
		case q.Derive == nil:
			return variance.SD()
		}
		// A score that follows from the risk alone takes over its deviation, as it would its error.
		risk := observe.Record{Value: rates.Risk().Limit(at), Error: variance.SD()}
		if derived := q.Derive(observe.Records{observe.Risk: risk}, at.Run); present(derived.Value) {
			return derived.Error
		}
		return math.NaN()
	}
}

// source names the record that holds a quantity's predicted variance.
func source(q rates.Quantity) string {
	if q.Derive != nil {
		return observe.Risk
	}
	return q.Name
}

const expectedLegend = "expected, ±2 deviations"

// addExpectedBands shades where a network should lie about each limit, beneath all else in the figure.
func addExpectedBands(f *figure.Figure, pairs []pair) {
	var bands []figure.Layer
	for i, p := range pairs {
		if !anyPositive(p.expected) {
			continue
		}
		band := figure.Band{Series: joined(expectedLegend, p.name), X: p.x, Color: figure.Nth(i)}
		band.Low, band.High = around(p.limit, p.expected)
		if len(pairs) == 1 {
			band.Color = limitColor
		}
		if len(bands) == 0 {
			band.Legend = expectedLegend
		}
		bands = append(bands, band)
	}
	if len(bands) == 0 {
		return
	}
	f.Layers = append(bands, f.Layers...)
	f.Caption += " To first order, 19 networks in 20 lie in the band about their limit, which may be too thin to see."
}

// lackOf ends a sentence on why theory gives a quantity no deviation at some samples. It is empty if none lacks one.
func lackOf(samples []rates.Sample, q rates.Quantity) string {
	samples = only(samples, func(at rates.Sample) bool { return q.Spreads && at.Run.N > 0 && present(q.Limit(at)) })
	lacking := only(samples, func(at rates.Sample) bool { return !present(expected(q)(at)) })
	if len(lacking) == 0 {
		return ""
	}
	reason := ", since " + last(lacking).State.WhyNoVariance(q.Name) + "."
	if len(lacking) < len(samples) {
		return " at some times" + reason
	}
	return reason
}

// whyNotExpected is a remark for the caption of a figure that lacks its band, or a part of it.
func whyNotExpected(samples []rates.Sample, q rates.Quantity) string {
	if lack := lackOf(samples, q); lack != "" {
		return " Theory gives no deviation" + lack
	}
	return ""
}

// reasonsAnswer says why theory gives no deviation for the risk, or for a quantity that the experiment asks for. It
// states each reason once.
func (s *subject) reasonsAnswer(cells []*rates.Cell) []string {
	ends := each(cells, func(c *rates.Cell) rates.Sample { return last(c.Samples) })
	var lacks []string
	symbols := map[string][]string{}
	for _, q := range append([]rates.Quantity{s.risk()}, s.asked(rates.Means(ends))...) {
		for _, lack := range withoutRepeats(each(cells, func(c *rates.Cell) string { return lackOf(c.Samples, q) })) {
			lacks, symbols[lack] = append(lacks, lack), append(symbols[lack], q.Symbol)
		}
	}
	lacks = slices.DeleteFunc(withoutRepeats(lacks), func(lack string) bool { return lack == "" })
	return each(lacks, func(lack string) string {
		names := symbols[lack]
		if len(names) > mostMeans {
			names = append(names[:mostMeans], count(len(names)-mostMeans, "other mean"))
		}
		return "Theory gives no deviation for " + listed(names) + lack
	})
}
