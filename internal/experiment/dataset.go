package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/meanfield/meanfield/internal/machine"
	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file turns a table into training and test rows.

// dataFile is a table that has been read.
type dataFile struct {
	path  string
	want  table.Columns
	names table.Table // without its rows
	// The first preparation takes these rows and changes them in place, so that they are in memory only once.
	// Any other reads the file again.
	rows atomic.Pointer[table.Table]
}

// schema describes this table, so that test rows and new rows can be matched to its columns.
func (f *dataFile) schema() table.Schema {
	return table.Schema{
		Features: f.names.Features, Layout: f.names.Layout, Targets: f.names.Targets, Classes: f.names.Classes,
		TextClasses: f.names.TextClasses, Header: f.want.Header,
	}
}

// preparation says how a table is split, labelled and standardised.
type preparation struct {
	file        *dataFile
	test        string // a path
	holdout     float64
	seed        uint64 // of the holdout
	standardize bool
	oneHot      bool       // each class becomes an output
	loss        model.Loss // if it needs the labels −1 and 1
}

// dataSet is the result of a preparation.
type dataSet struct {
	train, test *samples.Table
	classes     []float64
	schema      table.Schema
}

func (in *inputs) file(path string, want table.Columns) (*dataFile, error) {
	header := want.Header != nil && *want.Header
	key := fmt.Sprintf("%q %q %q %t %t %t", path, want.Targets, want.Features, want.Header == nil, header, want.Classes)
	return in.files.get(key, func() (*dataFile, error) {
		t, err := in.readTable(path, want)
		if err != nil {
			return nil, err
		}
		file := &dataFile{path: path, want: want, names: *t}
		file.names.X, file.names.Y = nil, nil
		file.rows.Store(t)
		return file, nil
	})
}

func (in *inputs) readTable(path string, want table.Columns) (*table.Table, error) {
	file, err := fileAt(path)
	if err != nil {
		return nil, err
	}
	t, err := file.Table(want)
	if err != nil {
		return nil, err
	}
	if err := in.reserve(len(t.X) + len(t.Y)); err != nil {
		return nil, err
	}
	in.note(strings.Join(append([]string{fmt.Sprintf("Read %s: %s.", path, t)}, t.Notes...), " "))
	return t, nil
}

// reserve counts some more values of tables against the memory.
func (in *inputs) reserve(values int) error {
	const bytesPerValue = 8
	most := machine.Memory() / 3 * 2
	if in.tableBytes.Add(bytesPerValue*int64(values)) > most {
		return fmt.Errorf("the experiment's tables pass %s, two thirds of the memory; "+
			"with data.holdout or data.samples each seed needs its own, unless data.rows_seed is given",
			humanize.IBytes(uint64(most)))
	}
	return nil
}

// dataSet prepares a table. With an error it returns the key whose value caused it.
func (in *inputs) dataSet(how preparation) (set *dataSet, key string, err error) {
	set, err = in.dataSets.get(how, func() (*dataSet, error) { return in.prepare(how) })
	var blamed *Error
	if errors.As(err, &blamed) {
		return nil, blamed.Key, errors.New(blamed.Problem)
	}
	return set, "data.path", err
}

func (in *inputs) prepare(how preparation) (*dataSet, error) {
	set := &dataSet{schema: how.file.schema()}
	var signOf map[string]float64
	if how.loss != model.Square {
		var err error
		signOf, err = in.signClasses(&set.schema, how.loss)
		if err != nil {
			return nil, &Error{Key: "data.target", Problem: err.Error()}
		}
	}
	train, test, err := in.divide(how, set.schema)
	if err != nil {
		return nil, err
	}
	switch {
	case how.oneHot:
		if err := in.toOneHot(train, test); err != nil {
			return nil, err
		}
	case signOf != nil:
		toSigns(train, signOf)
		toSigns(test, signOf)
		set.classes = signs
	case len(train.Targets) == 1:
		if labels := differentLabels(train.Y, test.Y); len(labels) == 2 {
			set.classes = labels
		}
		in.noteNumberedClasses(train)
	}
	if how.standardize {
		set.schema.Standardise(train.X)
		set.schema.Apply(train.X)
		set.schema.Apply(test.X)
	}
	set.train = &samples.Table{X: train.X, Y: train.Y}
	if len(test.Y) > 0 {
		set.test = &samples.Table{X: test.X, Y: test.Y}
	}
	return set, cmp.Or(checkRange(how.file.path, train), checkRange(cmp.Or(how.test, how.file.path), test))
}

// divide returns the training rows and the test rows, which may be none. The caller may change them.
func (in *inputs) divide(how preparation, schema table.Schema) (train, test *table.Table, err error) {
	train = how.file.rows.Swap(nil)
	if train == nil {
		train, err = in.readTable(how.file.path, how.file.want)
		if err != nil {
			return nil, nil, err
		}
	}
	if how.test != "" {
		test, err = in.readTable(how.test, schema.Like())
		if err != nil {
			return nil, nil, &Error{Key: "data.test", Problem: err.Error()}
		}
		return train, test, nil
	}
	rows := train.Rows()
	held := int(math.Round(how.holdout * float64(rows)))
	if how.holdout > 0 && (held == 0 || held == rows) {
		problem := fmt.Sprintf("holds out %d of %d rows; it must leave some on each side", held, rows)
		return nil, nil, &Error{Key: "data.holdout", Problem: problem}
	}
	if held > 0 {
		in.note(fmt.Sprintf("Training on %d rows, and testing on the %d that are held out.", rows-held, held))
	}
	return train, holdOut(train, held, how.seed), nil
}

// holdOut moves so many rows, chosen uniformly, to a table of their own. Both keep their order.
func holdOut(t *table.Table, count int, seed uint64) *table.Table {
	dim, targets, rows := len(t.Features), len(t.Targets), t.Rows()
	held := *t
	held.X, held.Y = make([]float64, 0, count*dim), make([]float64, 0, count*targets)
	if count == 0 {
		return &held
	}
	random := rand.NewPCG(seed, 0) // Go promises that its outputs never change, unlike those of rand.Rand
	x, y := t.X, t.Y
	t.X, t.Y = x[:0], y[:0]
	for i := range rows {
		to := t
		if random.Uint64()%uint64(rows-i) < uint64(count-held.Rows()) {
			to = &held
		}
		to.X, to.Y = append(to.X, x[i*dim:][:dim]...), append(to.Y, y[i*targets:][:targets]...)
	}
	return &held
}

// checkRange refuses values that overflow float32 arithmetic whatever the step size.
func checkRange(path string, t *table.Table) error {
	const problem = "%s: column %q holds %g; every value must be within ±1e15, and is best of about unit size"
	i := slices.IndexFunc(t.X, outOfRange)
	if i >= 0 {
		return fmt.Errorf(problem+": see data.standardize", path, t.Features[i%len(t.Features)], t.X[i])
	}
	i = slices.IndexFunc(t.Y, outOfRange)
	if i >= 0 {
		return fmt.Errorf(problem, path, t.Targets[i%len(t.Targets)], t.Y[i])
	}
	return nil
}
