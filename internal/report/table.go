package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
)

// row is a row of a table of results: a quantity at a point of the grid, at the last time that its runs have reached.
// Its methods write the table's entries, which are empty where the point lacks them.
type row struct {
	*rates.Cell
	index int // of that time; −1 if the point has none
	q     rates.Quantity
}

func rowOf(c *rates.Cell, q rates.Quantity) row {
	if !c.Sound() {
		return row{c, -1, q}
	}
	return row{c, cmp.Or(len(only(c.Samples, trained)), len(c.Samples)) - 1, q}
}

func (r row) of(q rates.Quantity) row { return row{r.Cell, r.index, q} }
func (r row) atStart() row            { return row{r.Cell, 0, r.q} }

// mean averages a reading over the seeds.
func (r row) mean(read rates.Reading) float64 { return r.Mean(r.index, read) }

func (r row) hasNetwork() bool { return present(r.mean(rates.Risk().Run)) }

// networkError is the error of the mean over the seeds.
func (r row) networkError() float64 {
	err := r.StandardError(r.index, r.q.Run, r.q.Sampling)
	// A value that is the limit's plus a sampled difference holds the limit's error, which all seeds share.
	if solver := r.mean(r.q.Solver); r.Finished > 1 && solver <= r.mean(r.q.Sampling) {
		return math.Hypot(err, solver)
	}
	return err
}

func (r row) network() string {
	switch {
	case r.Diverged > 0 && r.Finished > 0:
		return fmt.Sprintf("%d of %d diverged", r.Diverged, r.Diverged+r.Finished)
	case r.Diverged > 0:
		return "diverged"
	}
	return entry(r.mean(r.q.Run), max(r.networkError(), r.mean(rounding(r.q))), valueDigits)
}

func (r row) limit() string {
	value, digits := r.mean(r.q.Limit), valueDigits
	if present(value) && r.q.Unchecked(r.Samples[r.index]) {
		return "about " + figure.Digits(value, 2) + " (its error is not known)"
	}
	if !r.hasNetwork() {
		digits = 7 // a limit that is solved alone is there to be quoted
	}
	return entry(value, r.mean(r.q.Solver), digits)
}

func (r row) gap() string {
	sampled := r.q
	if r.q.Name == observe.Risk {
		// Both risks are taken on the same samples, so their gap has a sampling error of its own.
		sampled = rates.Named(observe.RiskGap)
	}
	gap := r.mean(r.q.Gap)
	if !present(gap) || r.q.Unchecked(r.Samples[r.index]) {
		return ""
	}
	return signedEntry(gap, math.Hypot(r.StandardError(r.index, r.q.Gap, sampled.Sampling), r.mean(sampled.Solver)))
}

// ofGap reads a part of each seed's gap.
func (r row) ofGap(part func(gap) float64) rates.Reading {
	return func(at rates.Sample) float64 { return part(gapAt(at, r.q)) }
}

// firstOrder is the part of the gap that theory describes.
func (r row) firstOrder() string {
	if r.gap() == "" || !r.q.Spreads {
		return ""
	}
	first := r.ofGap(func(g gap) float64 { return g.first })
	firstErr := r.ofGap(func(g gap) float64 { return g.firstErr })
	// Seeds share much of the error of measuring it, so that does not fall with their number.
	return signedEntry(r.mean(first), max(r.StandardError(r.index, first, firstErr), r.mean(firstErr)))
}

// showsSecondOrder reports whether the rest of the gap is too large to set the whole against the expected deviation.
func (r row) showsSecondOrder() bool {
	return r.mean(r.ofGap(func(g gap) float64 { return math.Abs(g.second) - g.deviation })) > 0
}

// distance is the root mean square over the seeds, of a quantity that is a distance.
func (r row) distance() string {
	value := r.At(r.index, r.q.Distance).Value()
	if value < rates.Resolved*r.At(r.index, r.q.Noise).Value() {
		return "inconclusive"
	}
	err := math.Hypot(r.StandardError(r.index, r.q.Distance, r.q.Sampling), r.mean(r.q.Solver))
	return entry(value, err, distanceDigits)
}

func (r row) judged() (expected, verdict string) {
	if !present(r.mean(r.q.Gap)) {
		return "", ""
	}
	return expectedCells(r.Cell, r.index, r.q)
}

func (r row) expected() string {
	expected, _ := r.judged()
	return expected
}

func (r row) verdict() string {
	_, verdict := r.judged()
	return verdict
}

func entry(value, err float64, digits int) string {
	if !present(value) {
		return ""
	}
	return figure.Measured(value, err, digits)
}

// signedEntry writes a gap, with its sign unless all its digits are 0.
func signedEntry(gap, err float64) string {
	text := entry(gap, err, gapDigits)
	if value, _, _ := strings.Cut(text, " "); gap > 0 && strings.Trim(value, "0.") != "" {
		return "+" + text
	}
	return text
}

// table is a table of results, which is built column by column.
type table struct {
	figure.Table
	rows []row
}

func tableOf(rows []row) *table {
	return &table{figure.Table{Rows: make([][]string, len(rows))}, rows}
}

// column adds a column, unless all of it is empty. It reports whether it did.
func (t *table) column(name string, write func(row) string) bool {
	entries := each(t.rows, write)
	if cmp.Or(entries...) == "" {
		return false
	}
	t.Header = append(t.Header, name)
	for i, text := range entries {
		t.Rows[i] = append(t.Rows[i], text)
	}
	return true
}

// pointTable starts a table with a row for each of some points, and a column for each key that tells them apart.
func (s *subject) pointTable(all []*rates.Cell) *table {
	cells := spaced(all, mostRows)
	t := tableOf(each(cells, func(c *rates.Cell) row { return rowOf(c, s.risk()) }))
	t.Caption = ofShown(len(cells), len(all), "points")
	settings := slices.Concat(each(cells, func(c *rates.Cell) []rates.Setting { return c.Settings })...)
	for _, key := range withoutRepeats(each(settings, func(s rates.Setting) string { return s.Key })) {
		t.column(capital(cmp.Or(axisTitle(key), "result")), func(r row) string {
			return joined(each(only(r.Settings, func(s rates.Setting) bool { return s.Key == key }), settingValue)...)
		})
	}
	t.Labels = len(t.Header)
	return t
}

// valueColumns adds the networks' and the limits' values of a quantity to a table of points.
func (s *subject) valueColumns(t *table, q rates.Quantity) {
	ofLimit := "Its " + s.limitName()
	if q.Name == observe.Risk {
		ofLimit = capital(s.limitName())
	}
	hasNetworks := t.column(quantityTitle(q), func(r row) string { return r.of(q).network() })
	if !hasNetworks {
		ofLimit = quantityTitle(q) + " of " + s.theLimit()
	}
	if t.column(ofLimit, func(r row) string { return r.of(q).limit() }) && hasNetworks {
		t.Attached = append(t.Attached, len(t.Header)-1)
	}
}
