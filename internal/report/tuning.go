package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

const stepsKey = "sgd.steps"

// tuning is a sweep at a fixed number of steps, which asks what value of a key does best with them.
type tuning struct {
	key   string
	score rates.Quantity // the test risk if there is one, and otherwise the risk
	lines []tuned        // none for any other sweep
}

// tuned is the points that differ only in the key.
type tuned struct {
	where string
	cells []*rates.Cell
	best  *rates.Cell // nil if none is sound
}

// fixesSteps reports whether the experiment gives the number of steps, and not the time, and ε does not move with it.
func fixesSteps(results *store.Results, g grid) bool {
	given := slices.ContainsFunc(results.Changed, func(s store.Shown) bool { return s.Key == stepsKey })
	return len(g.Cells) > 1 && (given || slices.Contains(g.Keys, stepsKey))
}

// stepVaries reports whether the points differ in ε. With the same number of steps they then end at different times.
func stepVaries(g grid) bool {
	_, same := common(each(g.Cells, func(c *rates.Cell) float64 { return c.Epsilon }))
	return !same
}

// tunedKey is ε if that is swept, or else the first swept setting that is no size of the run. It is N only where ε
// follows N. It is empty if there is nothing to tune.
func tunedKey(g grid) string {
	keys := each(g.Cells[0].Settings, func(s rates.Setting) string { return s.Leader })
	others := only(keys, func(key string) bool {
		return key != rates.ParticlesKey && key != stepsKey && !rates.IsSeed(key) && !changesTask(key)
	})
	switch {
	case slices.Contains(keys, rates.EpsilonKey):
		return rates.EpsilonKey
	case len(others) == 0 && stepVaries(g) && slices.Contains(keys, rates.ParticlesKey):
		return rates.ParticlesKey
	}
	return cmp.Or(others...)
}

// changesTask reports whether a key changes what the risk measures, so that a lower risk is not a better choice.
func changesTask(key string) bool { return strings.HasPrefix(key, "data.") || key == "network.loss" }

func (s *subject) tuningOf(g grid) tuning {
	t := tuning{key: tunedKey(g), score: s.risk()}
	if test := withKeys(g.Means, observe.TestRisk); len(test) > 0 {
		t.score = test[0]
	}
	if t.key == "" {
		return t
	}
	for _, set := range rates.Along(g.Cells, t.key) {
		line := tuned{where: describe(set.Where), cells: set.Cells}
		if cells := sound(set.Cells); len(cells) > 0 {
			line.best = greatest(cells, func(c *rates.Cell) float64 { return -t.value(c) })
		}
		t.lines = append(t.lines, line)
	}
	return t
}

func (t tuning) value(c *rates.Cell) float64 { return final(t.score.Run)(c) }

// name gives a point's value of the key.
func (t tuning) name(c *rates.Cell) string {
	return describe(only(c.Settings, func(s rates.Setting) bool { return s.Leader == t.key }))
}

// answer says which value is best on each line, and which others cannot be told from it.
func (t tuning) answer() []string {
	lines := spaced(only(t.lines, func(line tuned) bool { return line.best != nil }), mostRows)
	return each(lines, func(line tuned) string {
		sentence := fmt.Sprintf("the best choice for the %s is %s", t.score.Symbol, t.name(line.best))
		if line.where != "" {
			sentence = "with " + line.where + ", " + sentence
		}
		if values := numbers(line.cells, t.key); line.best.Number(t.key) == slices.Max(values) {
			sentence += ", the largest value tried"
		} else if line.best.Number(t.key) == slices.Min(values) {
			sentence += ", the smallest value tried"
		}
		if rivals := t.rivals(line); len(rivals) > 0 {
			sentence += ", but within noise of " + listed(each(rivals, t.name))
		}
		return capital(sentence) + "."
	})
}

// rivals lists the points of a line that do not lie above its best one, by a one-sided Welch's test at the 5% level.
func (t tuning) rivals(line tuned) []*rates.Cell {
	best := line.best
	return only(sound(line.cells), func(c *rates.Cell) bool {
		a, b := math.Pow(finalError(t.score)(best), 2), math.Pow(finalError(t.score)(c), 2)
		// With one seed the errors are those of sampling, which are well known.
		reach := distuv.UnitNormal.Quantile(0.95)
		if best.Finished > 1 && c.Finished > 1 && a+b > 0 {
			degrees := (a + b) * (a + b) / (a*a/float64(best.Finished-1) + b*b/float64(c.Finished-1))
			reach = distuv.StudentsT{Sigma: 1, Nu: degrees}.Quantile(0.95)
		}
		return c != best && t.value(c)-t.value(best) <= reach*math.Sqrt(a+b)
	})
}
