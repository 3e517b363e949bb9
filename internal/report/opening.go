package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

// openingTable sets the network beside its limit. One point gets a row for each main quantity, and a larger grid a row
// for each point.
func (s *subject) openingTable(g grid) figure.Table {
	cells := only(g.Cells, func(c *rates.Cell) bool { return c.Sound() || c.Diverged > 0 })
	switch {
	case len(cells) == 0:
		return figure.Table{}
	case len(g.Cells) == 1 && cells[0].Sound():
		return s.quantityRows(g).Table
	}
	return s.pointRows(g, cells).Table
}

// meanNames says in words what the standard means are, since the opening table comes before any symbol is explained.
var meanNames = map[string]string{
	"mean_norm": "mean weight norm ‖w‖", "mean_a": "mean output weight a", "mean_b": "mean bias b",
}

// mainQuantities lists the stored scores, a few of the experiment's own means, and the first standard mean that moves.
func (s *subject) mainQuantities(g grid) []rates.Quantity {
	own := ownMeans(g)
	main := append(only(s.scores(g), func(q rates.Quantity) bool { return q.Derive == nil }), spaced(own, mostMeans)...)
	for _, q := range g.Means {
		name, found := meanNames[q.Name]
		if found && (q.Name != "mean_norm" || !s.normIsFixed) && pairOf("", g.Cells[0], q).moves() {
			q.Symbol = name
			return append(main, q)
		}
	}
	return main
}

func (s *subject) quantityRows(g grid) *table {
	t := tableOf(each(s.mainQuantities(g), func(q rates.Quantity) row { return rowOf(g.Cells[0], q) }))
	t.column("Quantity", func(r row) string { return quantityTitle(r.q) })
	t.Labels = 1
	t.stateSizes(s.outputsPhrase())
	t.stateSeeds()
	// With nothing to compare, the table says where the run or the limit has come from.
	if risk := t.rows[0]; risk.gap() == "" && risk.index > 0 {
		t.column("At t = "+exact(risk.Samples[0].T), func(r row) string {
			return cmp.Or(r.atStart().network(), r.atStart().limit())
		})
	}
	t.column("Network", row.network)
	t.column(capital(s.limitName()), row.limit)
	s.gapColumns(t)
	return t
}

func (s *subject) pointRows(g grid, cells []*rates.Cell) *table {
	t := s.pointTable(cells)
	t.stateSizes(s.outputsPhrase())
	t.stateSeeds()
	s.valueColumns(t, s.risk())
	if len(g.fits.Groups) > 0 && !hasSeeds(cells) && slices.ContainsFunc(sound(cells), isRandom) {
		t.Caption += " With one seed, rows may differ by chance: sweep the seed."
	}
	s.gapColumns(t)
	for _, q := range withKeys(g.Means, s.openingTestScores()...) {
		s.valueColumns(t, q)
	}
	t.column("Note", func(r row) string {
		if slices.ContainsFunc(g.tuning.lines, func(line tuned) bool { return line.best == r.Cell }) {
			return "best"
		}
		return ""
	})
	return t
}

// openingTestScores names the scores on the test rows that the opening table of a grid has.
func (s *subject) openingTestScores() []string {
	if s.oneHot {
		return []string{observe.TestRisk, observe.TestAccuracy}
	}
	return []string{observe.TestRisk}
}

// gapColumns adds the gap and what theory expects of it, and says in the caption what they are.
func (s *subject) gapColumns(t *table) {
	if t.column("Gap", row.gap) {
		t.Caption += " The gap is the network's value less that of " + s.theLimit() + "."
	}
	if slices.ContainsFunc(t.rows, row.showsSecondOrder) {
		t.column("First order", row.firstOrder)
		t.Caption += " “First order” is the part of it that theory describes."
	}
	if t.column("Expected", row.expected) {
		t.Caption += " " + expectedMeaning
	}
	t.column("Verdict", row.verdict)
}

// size is something that a reader must know to judge a result.
type size struct {
	key, phrase string // the phrase has a place for the value
	read        rates.Reading
}

var sizes = []size{
	{"sgd.time", "at time t = %s", func(at rates.Sample) float64 { return at.T }},
	{rates.ParticlesKey, "with N = %s particles", func(at rates.Sample) float64 { return float64(at.Run.N) }},
	{rates.EpsilonKey, "at step size ε = %s", func(at rates.Sample) float64 { return at.Run.Epsilon }},
	{"data.dim", "in dimension d = %s", func(at rates.Sample) float64 { return float64(at.Run.Dim) }},
}

// outputsPhrase counts the outputs, if there are several.
func (s *subject) outputsPhrase() string {
	switch {
	case s.outputs <= 1:
		return ""
	case s.oneHot:
		return fmt.Sprintf("for %d classes", s.outputs)
	}
	return fmt.Sprintf("for %d targets", s.outputs)
}

// stateSizes puts the sizes that all rows share in the title, and gives each of the others a column. The title ends
// in the words on the outputs.
func (t *table) stateSizes(outputs string) {
	known := only(t.rows, func(r row) bool { return r.index >= 0 })
	var shared []string
	for _, size := range sizes {
		write := func(r row) string {
			if r.index < 0 || size.key != "sgd.time" && !r.hasNetwork() {
				return ""
			}
			return rounded(size.read(r.Samples[r.index]), nil)
		}
		value, same := common(each(known, write))
		switch title := capital(axisTitle(size.key)); {
		case slices.Contains(t.Header, title):
		case !same:
			t.column(title, write)
		case value != "":
			if x, same := common(each(known, func(r row) float64 { return size.read(r.Samples[r.index]) })); same {
				value = exact(x)
			}
			shared = append(shared, fmt.Sprintf(size.phrase, value))
		}
	}
	steps, _ := common(each(known, func(r row) int64 { return r.Samples[r.index].Step }))
	if steps > 0 && known[0].Epsilon > 0 {
		shared = slices.Insert(shared, 0, "after "+count(steps, "step"))
	}
	t.Title = capital(cmp.Or(joined(append(shared, outputs)...), "at the end")) + ":"
}

// stateSeeds says over how many seeds the values are averaged.
func (t *table) stateSeeds() {
	known := only(t.rows, func(r row) bool { return r.index >= 0 })
	switch seeds, same := common(each(known, func(r row) int { return r.Finished })); {
	case seeds > 1:
		t.Caption += " Values are means over " + count(seeds, "seed") + ", ± their errors."
	case !same && len(known) > 0:
		t.column("Seeds", func(r row) string { return num(float64(r.Finished + r.Diverged)) })
		t.Caption += " Values are means over the seeds, ± their errors."
	}
}

// isRandom reports whether a point's runs draw their start or their samples. Otherwise no seed changes them.
func isRandom(c *rates.Cell) bool {
	return c.Sizes()[measure.FiniteN]+c.Sizes()[measure.SampleNoise] > 0
}
