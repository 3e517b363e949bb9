package experiment

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file reads [data].

// dimension reads the kind of data, d and the number of outputs, for which a file must be opened.
func (r *reader) dimension(m *model.Model) *dataFile {
	law := &m.Data
	law.Kind = samples.Kind(r.choice("data.kind", samples.Kinds()...))
	m.Loss = r.loss()
	if !law.IsTable() {
		law.Dim = int(r.count("data.dim", 1, maxDim))
		r.checkOneOutput(m)
		return nil
	}
	law.Dim = 1
	path := r.path("data.path")
	want := r.targets(m)
	if r.has("data.header") {
		want.Header = new(r.flag("data.header"))
	}
	if r.has("data.features") {
		want.Features = read(r, "data.features", nil, "a list of column names in quotes", asList(asText))
	}
	if r.err != nil {
		return nil
	}
	file, err := r.inputs.file(path, want)
	if !r.check("data.path", adviseOnTarget(err, want, m.Loss)) {
		return nil
	}
	law.Dim = len(file.names.Features)
	r.countOutputs(m, &file.names)
	dim := r.countOr("data.dim", law.Dim, 1, maxDim)
	if dim != int64(law.Dim) {
		r.failf("data.dim", "is %d, but the file has %d features", dim, law.Dim)
	}
	return file
}

func (r *reader) data(run *Run, file *dataFile) {
	m := &run.Model
	law := &m.Data
	seed := r.ownSeed("data.seed", m.Seed)
	if seed != m.Seed {
		m.SampleSeed = &seed
	}
	if r.err != nil {
		return
	}
	for _, setting := range law.Distribution().Settings() {
		switch setting {
		case samples.DeltaSetting:
			law.Delta = r.real("data.delta")
			if math.Abs(law.Delta) > 1 {
				r.failf("data.delta", "must lie between −1 and 1, since 1 ± delta are deviations")
			}
		case samples.InformativeSetting:
			law.Informative = int(r.countOr("data.informative", law.Dim, 0, int64(law.Dim)))
		case samples.TargetSetting:
			r.target(run)
		case samples.TableSetting:
			r.rows(run, file, seed)
		}
	}
	if !law.HasTarget() && !law.IsTable() { // the law labels its two classes itself
		run.Classes = signs
	}
	if !law.IsTable() {
		r.finiteSample(run, seed)
	}
}

func (r *reader) cyclic() bool { return r.choice("data.order", "random", "cyclic") == "cyclic" }

// ownSeed reads a seed that replaces the top-level one. The text "seed" asks for the top-level one itself.
func (r *reader) ownSeed(key string, topLevel uint64) uint64 {
	switch r.settings[key].value {
	case nil:
		return topLevel
	case "seed":
		r.used[key] = "seed"
		return topLevel
	}
	return r.seed(key)
}

func (r *reader) target(run *Run) {
	law, loss := &run.Model.Data, run.Model.Loss
	law.Target = r.formula("data.target")
	law.Noise = r.nonNegative("data.noise")
	if r.err != nil {
		return
	}
	labels, err := r.inputs.tryTarget(*law)
	switch {
	case !r.check("data.target", err):
	case loss == model.Square:
		if law.Noise == 0 && (slices.Equal(labels, signs) || slices.Equal(labels, bits)) {
			run.Classes = labels
		}
	case law.Noise > 0:
		r.failf("data.noise", "must be 0, since network.loss = %q needs labels of two values", loss)
	case r.check("data.target", checkLabels(labels, loss)):
		run.Classes = signs
		if labels[0] == 0 {
			law.Target = "2*(" + law.Target + ") - 1"
		}
	}
}

// rows reads what is done to the rows of a file before they are trained on.
func (r *reader) rows(run *Run, file *dataFile, seed uint64) {
	law := &run.Model.Data
	law.Cyclic = r.cyclic()
	how := preparation{file: file, standardize: r.flag("data.standardize"), oneHot: law.Classes}
	if needsSigns(run.Model.Loss) {
		how.loss = run.Model.Loss
	}
	if r.has("data.test") {
		how.test = r.path("data.test")
	}
	if r.has("data.holdout") {
		how.holdout = r.nonNegative("data.holdout")
	}
	switch {
	case r.has("data.test") && r.has("data.holdout"):
		r.failf("data.holdout", "cannot be given together with data.test")
	case how.holdout >= 1:
		r.failf("data.holdout", "must be a share below 1, such as 0.2")
	case how.holdout > 0 && r.has("data.rows_seed"):
		how.seed = r.ownSeed("data.rows_seed", run.Model.Seed)
	case how.holdout > 0:
		how.seed = seed
	case r.has("data.test"):
		r.noEffect("data.test", "data.rows_seed")
	case r.has("data.holdout"):
		r.noEffect("data.holdout", "data.rows_seed")
	case r.has("data.rows_seed"):
		r.failf("data.rows_seed", "has no effect, since no rows are held out; give data.holdout, or remove it")
	}
	if r.err != nil {
		return
	}
	set, key, err := r.inputs.dataSet(how)
	if r.check(key, err) {
		law.Table, run.Test, run.Classes, run.Columns = set.train, set.test, set.classes, set.schema
	}
}

// The labels that the logistic and exponential losses take.
var (
	signs = []float64{-1, 1}
	bits  = []float64{0, 1}
)

// shownLabels is how many different labels are looked for, and named in a message.
const shownLabels = 4

// differentLabels returns the first few, in increasing order.
func differentLabels(columns ...[]float64) []float64 {
	var found []float64
	for _, column := range columns {
		for i := 0; i < len(column) && len(found) < shownLabels; i++ {
			if !slices.Contains(found, column[i]) {
				found = append(found, column[i]+0) // which turns −0 into 0
			}
		}
	}
	slices.Sort(found)
	return found
}

func checkLabels(labels []float64, loss model.Loss) error {
	among := func(pair []float64) bool {
		return !slices.ContainsFunc(labels, func(y float64) bool { return !slices.Contains(pair, y) })
	}
	if among(signs) || among(bits) {
		return nil
	}
	shown := strings.Trim(encode(labels), "[]")
	if len(labels) == shownLabels {
		shown += ", …"
	}
	const problem = "has the labels %s, but network.loss = %q needs −1 and 1, 0 and 1, or false and true"
	return fmt.Errorf(problem, shown, loss)
}
