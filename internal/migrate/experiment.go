package migrate

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file recovers the settings of an earlier folder from its own experiment.toml.

// storedFile is the part of an experiment.toml that decides how the rest is read.
type storedFile struct {
	Data struct {
		Kind     samples.Kind
		Dim      int
		Target   string
		Features []string
		Header   bool
	}
	Network struct{ Loss string }
	Init    struct{ File string }
	SGD     struct{ Temperature any }
	Observe struct{ Limit *bool }
}

// readStoredFile leaves at zero whatever it cannot read.
func readStoredFile(text string) (file storedFile) {
	_ = toml.Unmarshal([]byte(text), &file)
	return file
}

func (f storedFile) hasTable() bool { return f.Data.Kind == samples.File }

// TableFallbacks lists the settings with which a release may have read the table of the folder dir, where today's
// program would ask the user to choose.
func TableFallbacks(dir string) [][]store.Pin {
	if dir == "" {
		return nil
	}
	text, _ := os.ReadFile(filepath.Join(dir, store.ExperimentName)) // a new folder has none
	file := readStoredFile(string(text))
	if file.Data.Target == "" {
		return nil
	}
	target := experiment.Pin("data.target", file.Data.Target)
	if file.Data.Header || file.Network.Loss == "" { // format 1 names no loss, and always had a header
		return [][]store.Pin{{target}, {target, experiment.Pin("data.header", true)}}
	}
	return [][]store.Pin{{target}}
}

var dimLine = regexp.MustCompile(`(?m)^dim = \d+$`)

// ParseStored reads a folder's experiment.toml, under overrides of the form key=value.
func ParseStored(stored *store.Stored, overrides ...string) (*experiment.Experiment, error) {
	text, file := stored.Experiment, readStoredFile(stored.Experiment)
	if stored.Format == 1 {
		// Format 1 also wrote keys that have no effect. They are allowed if the key that disables them is overridden.
		if file.Observe.Limit != nil {
			overrides = append(overrides, fmt.Sprint("observe.limit=", *file.Observe.Limit))
		}
		if file.SGD.Temperature != nil {
			overrides = append(overrides, fmt.Sprint("sgd.temperature=", file.SGD.Temperature))
		}
		if file.hasTable() {
			text = dimLine.ReplaceAllString(text, "") // it may have counted a column of row labels
		}
	}
	path := filepath.Join(stored.Dir, store.ExperimentName)
	return experiment.Parse(path, []byte(text), overrides, TableFallbacks(stored.Dir)...)
}

// planWithFiles returns the folder's plan in the present format. It fails if a data or start file is gone or changed.
func planWithFiles(stored *store.Stored) (store.Plan, error) {
	e, err := ParseStored(stored)
	if err != nil {
		return store.Plan{}, err
	}
	scratch := *stored
	scratch.Setups = slices.Clone(stored.Setups)
	continued, err := continueRuns(e, &scratch, stored.Kind)
	if err != nil {
		return store.Plan{}, err
	}
	if !slices.Equal(continued.Plan.Keys, stored.Keys) {
		return store.Plan{}, fmt.Errorf("%s does not hold the runs of its %s", stored.Dir, store.ExperimentName)
	}
	return continued.Plan, nil
}

// unknownDigest stands for a file that was not read.
const unknownDigest = "unknown"

// planWithoutFiles is planWithFiles with generated data in place of a table, and a drawn start in place of a file.
// It finds no plan if the experiment cannot do without them, as when it sweeps over files.
func planWithoutFiles(stored *store.Stored) (plan store.Plan, found bool) {
	file := readStoredFile(stored.Experiment)
	var overrides []string
	if file.hasTable() {
		overrides = append(overrides, fmt.Sprintf(`data={ kind = "gaussian", dim = %d, target = 0 }`, file.Data.Dim))
	}
	if file.Init.File != "" {
		overrides = append(overrides, "init={}")
	}
	e, err := ParseStored(stored, overrides...)
	if err != nil || len(e.Runs) != len(stored.Keys) {
		return plan, false
	}
	for _, setup := range e.Plan.Setups {
		file.restoreFiles(setup.Settings)
	}
	for j := len(file.Data.Features); j < file.Data.Dim && file.hasTable(); j++ {
		file.Data.Features = append(file.Data.Features, fmt.Sprintf("x%d", j+1))
	}
	e.Plan.Columns[0].Features = file.Data.Features
	return e.Plan, true
}

// restoreFiles makes settings say that the run read the files that the stored experiment names.
func (f storedFile) restoreFiles(settings *store.Settings) {
	if f.hasTable() {
		settings.Model.Data, settings.Table = samples.Law{Kind: f.Data.Kind, Dim: f.Data.Dim}, unknownDigest
	}
	if f.Init.File != "" {
		settings.Model.Init, settings.Start = model.Init{}, unknownDigest
	}
}

// reportedSetups returns Setups with the Settings that a report is worded from. It reads no table unless it must, and
// as a last resort knows only the loss and the kind of the data and of the start.
func reportedSetups(stored *store.Stored) []store.Setup {
	if plan, found := planWithoutFiles(stored); found {
		return plan.Setups
	}
	if plan, err := planWithFiles(stored); err == nil {
		return plan.Setups
	}
	file, settings := readStoredFile(stored.Experiment), &store.Settings{}
	settings.Model.Data.Kind, settings.Model.Train.W = cmp.Or(file.Data.Kind, samples.Gaussian), true
	if file.Network.Loss != "square" {
		settings.Model.Loss = model.Loss(file.Network.Loss)
	}
	file.restoreFiles(settings)
	return slices.Repeat([]store.Setup{{Settings: settings}}, len(stored.Keys))
}
