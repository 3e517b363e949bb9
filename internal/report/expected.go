package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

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
	wide := false
	for i, p := range pairs {
		if !anyPositive(p.expected) {
			continue
		}
		band := figure.Band{Series: joined(expectedLegend, p.name), X: p.x, Color: figure.Nth(i)}
		band.Low, band.High = around(p.limit, p.expected)
		seen := visible(p.limit, p.expected, f.Y.Log)
		if len(pairs) == 1 {
			band.Color = limitColor
		}
		if len(pairs) == 1 && seen {
			band.Legend = expectedLegend
		}
		bands, wide = append(bands, band), wide || seen
	}
	if len(bands) == 0 {
		return
	}
	f.Layers = append(bands, f.Layers...)
	f.Caption += " To first order, one network lies in the band about its limit for 19 seeds in 20."
	if !wide {
		f.Caption += " That band is too narrow to see."
	}
}

// reasonAt says why theory gives a quantity no deviation. It is empty if it gives one, or never does.
func reasonAt(at rates.Sample, q rates.Quantity) string {
	if !q.Spreads || at.Run.N == 0 || !present(q.Limit(at)) || present(expected(q)(at)) {
		return ""
	}
	return at.State.WhyNoVariance(q.Name)
}

// whyNotExpected is a remark for the caption of a figure that lacks its band.
func whyNotExpected(at rates.Sample, q rates.Quantity) string {
	if reason := reasonAt(at, q); reason != "" {
		return " Theory gives no deviation, since " + reason + "."
	}
	return ""
}

// reasonsAnswer says why theory gives no deviation for the risk, or for a quantity that the experiment asks for. It
// states each reason once.
func (s *subject) reasonsAnswer(cells []*rates.Cell) []string {
	ends := each(cells, func(c *rates.Cell) rates.Sample { return last(c.Samples) })
	var reasons []string
	symbols := map[string][]string{}
	for _, q := range append([]rates.Quantity{s.risk()}, s.asked(rates.Means(ends))...) {
		for _, reason := range withoutRepeats(each(ends, func(at rates.Sample) string { return reasonAt(at, q) })) {
			reasons, symbols[reason] = append(reasons, reason), append(symbols[reason], q.Symbol)
		}
	}
	reasons = slices.DeleteFunc(withoutRepeats(reasons), func(reason string) bool { return reason == "" })
	return each(reasons, func(reason string) string {
		names, more := symbols[reason], ""
		if len(names) > mostMeans {
			names, more = names[:mostMeans], " or "+count(len(names)-mostMeans, "other mean")
		}
		return fmt.Sprintf("Theory gives no deviation for %s, since %s.", strings.Join(names, " or ")+more, reason)
	})
}
