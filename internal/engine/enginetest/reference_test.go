package enginetest

import (
	"math"
	"slices"
	"testing"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

func TestRelativeErrorCatchesFaults(t *testing.T) {
	for _, kind := range []model.ActivationKind{model.Tanh, model.ReLU} {
		m := Teacher(50_000, 2, kind)
		m.Steps = 6
		start, want := m.StartRows(model.Span{To: m.N}), PlainSGD(m)
		untrained := func(first, count, stride int) []float64 {
			rows := slices.Clone(want)
			for i := range count {
				at := (first + i*stride) * m.Width()
				copy(rows[at:at+m.Width()], start[at:])
			}
			return rows
		}
		notANumber := slices.Clone(want)
		notANumber[77] = math.NaN()
		for fault, c := range map[string]struct {
			rows   []float64
			caught bool
		}{
			"nothing":                   {want, false},
			"one untrained tile":        {untrained(100*kernel.Tile, kernel.Tile, 1), true},
			"one lane of every tile":    {untrained(5, m.N/kernel.Tile, kernel.Tile), true},
			"a few scattered particles": {untrained(3, 20, 1001), kind == model.Tanh},
			"one NaN":                   {notANumber, true},
		} {
			if e := RelativeError(m, c.rows, want); (e >= Tolerance) != c.caught {
				t.Errorf("%s, %s: the error is %g", kind, fault, e)
			}
		}
	}
}
