package experiment

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// meanName is a name that needs no quotes in TOML, CSV or a file's name.
var meanName = regexp.MustCompile(`^[A-Za-z][\w-]{0,63}$`)

// means reads the user's own, in the order of their names.
func (r *reader) means(m *model.Model) {
	taken := map[string]bool{}
	for _, table := range []string{particleMeans, dataMeans} {
		if r.has(table) {
			r.failf(table, `must give each formula a name, as in { name = "formula" }`)
		}
		for _, key := range keysIn(r.settings, table) {
			mean := model.Mean{Name: key[len(table)+1:], Formula: r.formula(key)}
			folded := strings.ToLower(mean.Name)
			switch {
			case !meanName.MatchString(mean.Name):
				r.failf(key, "needs a name of up to 64 plain letters, digits, _ and -, the first of them a letter")
			case taken[folded] || store.IsColumn(folded):
				r.failf(key, "has the name of another column of the results; rename it")
			}
			taken[folded] = true
			f, err := r.inputs.mean(table, mean, m)
			switch {
			case !r.check(key, err):
			case table == dataMeans:
				m.DataMeans = append(m.DataMeans, mean)
				r.check(key, r.inputs.tryOnData(f, m))
			default:
				m.ParticleMeans = append(m.ParticleMeans, mean)
				r.tryOnStart(key, f, m)
			}
		}
	}
}

// sizedMean is a formula in one of the tables of means, with the sizes that decide its variables.
type sizedMean struct {
	table, text string
	layout      model.Layout
}

// mean compiles a mean as the model will.
func (in *inputs) mean(table string, mean model.Mean, m *model.Model) (*formula.Formula, error) {
	return in.means.get(sizedMean{table, mean.Formula, m.Layout()}, func() (*formula.Formula, error) {
		alone := model.Model{ParticleMeans: []model.Mean{mean}, DataMeans: []model.Mean{mean}}
		alone.Data.Dim, alone.Data.Outputs = m.Data.Dim, m.Data.Outputs
		compile := alone.CompileMeans
		if table == dataMeans {
			compile = alone.CompileDataMeans
		}
		formulas, err := compile()
		if err != nil {
			return nil, errors.Unwrap(err) // the key names the mean already
		}
		return formulas[len(formulas)-1], nil
	})
}

// meanTries is how many particles or samples a mean is tried on. The generators draw so many at once.
const meanTries = 64

// triedMean is a mean over the data, and the law that it was tried on.
type triedMean struct {
	mean *formula.Formula
	law  samples.Law
}

// tryOnData evaluates a mean on some samples, so that log(x1) is refused before any work. What the network will
// predict is not known yet, so a mean that reads it passes.
func (in *inputs) tryOnData(f *formula.Formula, m *model.Model) error {
	law := m.Data
	y, prediction, _ := m.DataVariables()
	if slices.ContainsFunc(f.Uses(), prediction.Contains) {
		return nil
	}
	_, err := in.triedMeans.get(triedMean{f, law}, func() (bool, error) {
		stream, err := samples.NewStream(law, 0, samples.HeldOut)
		if err != nil {
			return false, err
		}
		x, labels := stream.Rows(0, meanTries)
		unread := make([]float64, prediction.Len())
		for i := range meanTries {
			value := f.At(slices.Concat(labels[i*y.Len():][:y.Len()], unread, x[i*law.Dim:][:law.Dim]))
			if math.IsNaN(value) || math.IsInf(value, 0) {
				return false, fmt.Errorf("must be finite for every sample, but is %g for some", value)
			}
		}
		return true, nil
	})
	return err
}

// tryOnStart evaluates a mean on the first particles, so that log(w1) is refused before any work.
func (r *reader) tryOnStart(key string, f *formula.Formula, m *model.Model) {
	for row := range slices.Chunk(m.StartRows(model.Span{To: min(m.N, meanTries)}), m.Width()) {
		value := f.At(m.Layout().MeanVariables(nil, row))
		if math.IsNaN(value) || math.IsInf(value, 0) {
			r.failf(key, "must be finite for every particle, but is %g for some at the start", value)
		}
	}
}
