package compare

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// A plain sample misses most of the risk of He₆, which its kernel ⟨w,w′⟩⁶ gives exactly. The start is given, so the
// limit is the network itself.
func TestAFiniteSampleIsScoredUnderTheTailsOfItsLaw(t *testing.T) {
	const degree, seeds = 6, 20
	unit := model.Activation{Kind: model.Formula, Formula: hermite(degree, "z")}
	m, z := newModel(40, 8, unit, hermite(degree, "x1")), scores{}
	m.Sphere, m.Init.W.Kind = 1, model.Sphere
	law := m.Data
	m.Data = samples.Law{Kind: samples.File, Dim: law.Dim, Table: must(law.Draw(10, 1))}
	for m.Seed = range seeds {
		rows, want := startOf(m), 1.0
		for row := range slices.Chunk(rows, m.Width()) {
			w := m.Layout().W.Of(row)
			want -= 2 * math.Pow(w[0], degree) / float64(m.N)
			for other := range slices.Chunk(rows, m.Width()) {
				want += math.Pow(floats.Dot(w, m.Layout().W.Of(other)), degree) / float64(m.N*m.N)
			}
		}
		reading := must(must(NewRuler(m, Options{})).UnderLaw(t.Context(), networkOf(t, m, rows), law, 200))
		z.add("the network's risk", reading.Risk, want)
		if m.Seed > 0 {
			continue
		}
		given := *m
		given.Init.Rows = rows
		risk, _, err := solve(t, &given, 0).UnderLaw(t.Context(), law, 0)
		if err != nil || !(math.Abs(risk.Value-want) <= risk.Error && risk.Error < 0.1*want) {
			t.Errorf("the limit's risk is %+v (%v), want %g", risk, err, want)
		}
	}
	z.check(t)
}
