package table

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// coincidence is the chance below which a last row that rounds to the sums or means is taken to hold them.
const coincidence = 1e-4

var summaryWord = regexp.MustCompile(`(?i)\b(totals?|sum|mean|average|avg)\b`)

// checkFoot refuses a last row that sums up the others, as at the foot of a spreadsheet.
func (l *layout) checkFoot(foot row) error {
	t := l.table
	above := len(t.Y) - 1
	if above < 2 {
		return nil
	}
	line, _, _ := strings.Cut(foot.rest, "\n")
	saysSo := summaryWord.MatchString(line)
	// Small whole numbers add up by accident, the more so when one of them repeats.
	telling := above > 2 && !slices.Contains(t.Y[:above], t.Y[above])
	labelled := len(l.names) > len(l.columns)
	for _, name := range []string{"totals", "means"} {
		exact, chance := t.footMatches(name == "means")
		unlikely := above > 2 && chance < coincidence || exact && telling && (labelled || name == "means")
		if chance <= 1 && (saysSo || unlikely) {
			return fmt.Errorf("line %d holds the %s of the rows above it: delete it, or move it up if it is data",
				foot.line, name)
		}
	}
	return nil
}

// footMatches compares the last row with the sums or means of the others. If it equals them to the digits that it has,
// chance is how often a row of data would; if not, it is +Inf.
func (t *Table) footMatches(mean bool) (exact bool, chance float64) {
	above, width := len(t.Y)-1, len(t.Features)
	exact, chance = true, 1
	for j := -1; j < width; j++ {
		values, stride := t.Y, 1
		if j >= 0 {
			values, stride = t.X[j:], width
		}
		summary, low, high := 0.0, values[0], values[0]
		for i := range above {
			v := values[i*stride]
			summary, low, high = summary+v, min(low, v), max(high, v)
		}
		if mean {
			summary /= float64(above)
		}
		foot := values[above*stride]
		_, decimals, _ := strings.Cut(strconv.FormatFloat(foot, 'f', -1, 64), ".")
		unit, rounding := math.Pow10(-len(decimals)), 1e-9*max(-low, high, math.Abs(foot))
		miss := math.Abs(foot - summary)
		if !(miss <= unit/2+rounding) {
			return false, math.Inf(1)
		}
		exact = exact && miss <= rounding
		// Sparse columns are 0 in most rows and round to 0 in the mean, and a column may repeat another.
		if foot != 0 && (j < 0 || foot != t.Y[above]) {
			chance *= min(unit/(high-low), 1)
		}
	}
	return exact, chance
}
