package enginetest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/meanfield/meanfield/pkg/model"
)

var settings = map[string]func(m *model.Model) bool{
	"logistic":    func(m *model.Model) bool { return m.Loss == model.Logistic },
	"exponential": func(m *model.Model) bool { return m.Loss == model.Exponential },
	"sphere":      func(m *model.Model) bool { return m.Sphere > 0 },
	"rates":       func(m *model.Model) bool { return m.Train.W && m.Rates.W > 0 },
	"scale":       func(m *model.Model) bool { return m.Alpha() != 1 },
	"cooling":     func(m *model.Model) bool { return m.Temperature > 0 && m.Cooling != "" },
	"mirror":      func(m *model.Model) bool { return m.Init.Mirror },
	"seeds":       func(m *model.Model) bool { return m.SampleSeed != nil && m.Init.Seed != nil },
	"formula":     func(m *model.Model) bool { return m.Activation.Kind == model.Formula },
	"batch":       func(m *model.Model) bool { return m.Batch > 1 },
	"decay":       func(m *model.Model) bool { return m.Decay > 0 },
	"schedule":    func(m *model.Model) bool { return m.Schedule != "" },
	"table":       func(m *model.Model) bool { return m.Data.Table != nil },
}

func TestVariedModelsHoldEverySettingWithEveryOther(t *testing.T) {
	met := map[[2]string]bool{{"exponential", "logistic"}: true} // a model has one loss
	names := slices.Sorted(maps.Keys(settings))
	for seed := range variedModels {
		m := VariedModel(seed)
		for _, one := range names {
			for _, other := range names {
				if settings[one](m) && settings[other](m) {
					met[[2]string{one, other}] = true
				}
			}
		}
	}
	for i, one := range names {
		for _, other := range names[i:] {
			if !met[[2]string{one, other}] {
				t.Errorf("no model has %s with %s", one, other)
			}
		}
	}
}

func TestSeveralOutputsComeWithEveryUnitAndSettingUnderEachLoss(t *testing.T) {
	wanted := maps.Clone(settings)
	delete(wanted, "logistic")
	delete(wanted, "exponential")
	for i, unit := range Activations {
		wanted[fmt.Sprint("unit ", i)] = func(m *model.Model) bool { return reflect.DeepEqual(m.Activation, unit) }
	}
	wanted["a fixed a"] = func(m *model.Model) bool { return !m.Train.A }
	wanted["many outputs"] = func(m *model.Model) bool { return m.Outputs() > 64 }
	met := map[[2]string]bool{}
	for seed := range outputModels {
		m := SeveralOutputs(seed)
		for name, has := range wanted {
			if has(m) {
				met[[2]string{name, string(m.Loss)}] = true
			}
		}
	}
	for name := range wanted {
		for _, loss := range []model.Loss{model.Square, model.CrossEntropy} {
			if !met[[2]string{name, string(loss)}] {
				t.Errorf("no model has %s with the loss %q", name, loss)
			}
		}
	}
}
