package experiment

import (
	"errors"
	"fmt"
	"slices"

	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/model"
)

// This file reads the keys that decide how many outputs the network has, and refuses what cannot work with several.

// forClasses names all that a table of classes needs beside the defaults, so that one message is enough.
const forClasses = `network.loss = "cross-entropy" and network.train = ["a", "b", "w"]`

func (r *reader) loss() model.Loss {
	loss := r.choice("network.loss",
		"square", string(model.CrossEntropy), string(model.Logistic), string(model.Exponential))
	if loss == "square" {
		return model.Square
	}
	return model.Loss(loss)
}

// needsSigns reports whether a loss takes one output, and the labels −1 and 1.
func needsSigns(loss model.Loss) bool { return loss == model.Logistic || loss == model.Exponential }

// checkOneOutput refuses several outputs on a data law.
func (r *reader) checkOneOutput(m *model.Model) {
	const needsTable = `several outputs need a table, with data.kind = "file"`
	if _, isList := r.settings["data.target"].value.([]any); isList && m.Data.HasTarget() {
		r.failf("data.target", "is a list, but %s; give one formula", needsTable)
	}
	if m.Loss == model.CrossEntropy {
		r.failf("network.loss", `has an output for each class, but %s; for two classes, choose "logistic"`, needsTable)
	}
}

// targets reads which columns of a file are wanted as its targets, and whether each class gets an output.
func (r *reader) targets(m *model.Model) (want table.Columns) {
	const key = "data.target"
	if r.has(key) {
		want.Targets = read(r, key, nil, "a column name in quotes, or a list of them", asNames)
	}
	m.Data.Classes = m.Loss == model.CrossEntropy
	switch {
	case !r.has("data.classes"):
	case !needsSigns(m.Loss) && !m.Data.Classes:
		m.Data.Classes = r.flag("data.classes")
	case r.flag("data.classes") == m.Data.Classes:
	case r.settings["network.loss"].override && !r.settings["data.classes"].override:
		r.used["data.classes"] = nil // it was typed for the loss that has been replaced
	case m.Data.Classes:
		r.failf("data.classes", `cannot be false with network.loss = "cross-entropy"; remove it`)
	default:
		const problem = "gives each class an output, but network.loss = %q takes one output; " +
			"remove it for two classes, or set %s"
		r.failf("data.classes", problem, m.Loss, forClasses)
	}
	want.Classes = m.Data.Classes || needsSigns(m.Loss)
	return want
}

// asNames takes one name, or a list that is not empty.
func asNames(raw any) ([]string, bool) {
	if name, ok := asText(raw); ok {
		return []string{name}, true
	}
	names, ok := asList(asText)(raw)
	return names, ok && len(names) > 0
}

// adviseOnTarget adds the keys to change to the error for a target that was read as the wrong kind.
func adviseOnTarget(err error, want table.Columns, loss model.Loss) error {
	const forNumbers = `network.loss = "square", without data.classes`
	switch {
	case errors.Is(err, table.ErrText) && len(want.Targets) <= 1:
		return fmt.Errorf(`%w; for classes, set %s, or for two classes network.loss = "logistic"`, err, forClasses)
	case errors.Is(err, table.ErrText):
		return fmt.Errorf("%w; several targets must all be numbers, and classes the only target", err)
	case errors.Is(err, table.ErrManyClasses):
		return fmt.Errorf("%w; if these are measurements, use %s", err, forNumbers)
	case errors.Is(err, table.ErrManyColumns) && needsSigns(loss):
		return fmt.Errorf("%w, since network.loss = %q takes one output; several need %s", err, loss, forNumbers)
	case errors.Is(err, table.ErrManyColumns):
		return fmt.Errorf("%w; several columns need %s, or if they are one-hot, replace them by each row's class",
			err, forNumbers)
	}
	return err
}

// countOutputs gives the model an output for each target of the file, or for each class.
func (r *reader) countOutputs(m *model.Model, names *table.Table) {
	outputs := len(names.Targets)
	r.used["data.target"] = names.Targets
	if outputs == 1 {
		r.used["data.target"] = names.Targets[0]
	}
	if m.Data.Classes {
		outputs = len(names.Classes)
		if outputs == 1 {
			const problem = "the column %q has only the class %s, so there is nothing to tell apart"
			r.failf("data.target", problem, names.Targets[0], table.List(names.Classes))
		}
	}
	if outputs > 1 {
		m.Data.Outputs = outputs
	}
}

// checkOutputsDiffer refuses a network whose outputs would stay equal, since every particle has the same a for each.
func (r *reader) checkOutputsDiffer(m *model.Model) {
	if m.Outputs() == 1 || m.Train.A || r.err != nil {
		return
	}
	const problem = "%s, and a is not trained, so all %d outputs would be equal; %s, or %s"
	train := `set network.train = ["a", "b", "w"]`
	if listed, _ := r.used["network.train"].([]string); slices.Contains(listed, "a") {
		train = "set sgd.rates.a above 0"
	}
	switch law := m.Init.A; {
	case m.Init.Rows != nil && sameForAllOutputs(m):
		r.failf("init.file", problem, "has equal columns of a", m.Outputs(), train, "make those columns differ")
	case m.Init.Rows == nil && (law.Kind == model.Constant || law.Scale == 0):
		r.failf("init.a", problem, "is constant", m.Outputs(), train, `init.a = { law = "normal", scale = 1 }`)
	}
}

func sameForAllOutputs(m *model.Model) bool {
	layout := m.Layout()
	for row := range slices.Chunk(m.Init.Rows, layout.Width()) {
		if a := layout.A.Of(row); slices.Min(a) != slices.Max(a) {
			return false
		}
	}
	return true
}
