package migrate

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// format2Plan is what a manifest in format 2 has in place of each run's Settings: a digest of them, and the few that
// predicting needs.
type format2Plan struct {
	Setups []struct {
		Digest  string `json:"family"`
		Network int
	}
	Networks []struct {
		Dim         int
		Activation  model.Activation
		OutputScale float64 `json:"output_scale"`
		Columns     table.Schema
	}
}

func readFormat2Plan(stored *store.Stored) (plan format2Plan, err error) {
	data, err := os.ReadFile(filepath.Join(stored.Dir, store.ManifestName))
	if err == nil {
		err = json.Unmarshal(data, &plan)
	}
	sound := len(plan.Setups) == len(stored.Setups) && len(plan.Setups) == len(stored.Keys)
	for _, setup := range plan.Setups {
		sound = sound && 0 <= setup.Network && setup.Network < len(plan.Networks)
	}
	if err == nil && !sound {
		err = &store.RefusedError{Dir: stored.Dir, Reason: "has a damaged " + store.ManifestName}
	}
	return plan, err
}

// findFormat2 gives each stored run the Settings of the experiment's run that has its digest, if there is one.
func findFormat2(e *experiment.Experiment, stored *store.Stored) error {
	plan, err := readFormat2Plan(stored)
	if err != nil {
		return err
	}
	settings, digests := map[string]*store.Settings{}, new(canonical.Memo)
	for _, run := range e.Runs {
		settings[format2Digest(run, digests)] = run.Setup.Settings
	}
	for i, setup := range plan.Setups {
		stored.Setups[i].Settings = settings[setup.Digest]
	}
	return nil
}

// format2Digest depends on the names of these fields, and on those of the model. Format 2 had a flag for ε = 0.
func format2Digest(run *experiment.Run, digests *canonical.Memo) string {
	var old struct {
		Model       model.Model
		Observe     struct{ Particles, Limit, Terms bool }
		Limit       struct{ Tolerance, Effort float64 }
		Trial, Flow bool
		Test        *samples.Table
	}
	s := run.Setup.Settings
	old.Model, old.Flow = *s.Model.Stepped(), s.Model.Flows()
	old.Model.Data.Table, old.Model.Init.Rows, old.Test = run.Model.Data.Table, run.Model.Init.Rows, run.Test
	old.Observe.Particles, old.Observe.Limit, old.Observe.Terms = s.Particles, s.Limit, s.Terms
	old.Limit.Tolerance, old.Limit.Effort, old.Trial = s.Tolerance, s.Effort, s.Trial
	return digests.Digest(old)
}

// useFormat2Networks gives each stored run as much of its Settings as predicting needs.
func useFormat2Networks(stored *store.Stored) error {
	plan, err := readFormat2Plan(stored)
	if err != nil {
		return err
	}
	for _, network := range plan.Networks {
		stored.Columns = append(stored.Columns, network.Columns)
	}
	for i, setup := range plan.Setups {
		network := plan.Networks[setup.Network]
		stored.Setups[i].Columns = setup.Network
		stored.Setups[i].Settings = &store.Settings{Model: model.Model{
			Data: samples.Law{Dim: network.Dim}, Activation: network.Activation, OutputScale: network.OutputScale,
		}}
	}
	return nil
}
