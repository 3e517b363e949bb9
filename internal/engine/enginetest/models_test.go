package enginetest

import (
	"maps"
	"slices"
	"testing"

	"github.com/meanfield/meanfield/pkg/model"
)

func TestVariedModelsHoldEverySettingWithEveryOther(t *testing.T) {
	settings := map[string]func(m *model.Model) bool{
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
