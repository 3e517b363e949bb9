package experiment

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/pkg/limit"
)

// Limits on an experiment. Each lies far above what a study needs, and bounds what a slip can cost.
const (
	maxFileBytes    = 2 << 20
	maxKeys         = 1000 // the TOML decoder takes time quadratic in them
	maxDim          = 100_000
	maxParticles    = 100_000_000_000
	maxWeights      = 1_000_000_000_000 // N·d
	maxSteps        = 1_000_000_000_000
	maxBatch        = 1 << 16
	maxTimes        = 10_000
	maxRiskSamples  = 100_000_000
	maxRuns         = 100_000
	maxObservations = 2_000_000 // over all runs of a sweep
	maxKnots        = 1000
	maxCoefficients = 1000
	maxStartBytes   = 16 << 30
	maxMagnitude    = 1e15 // of any real, so that its square fits a float32
)

// The tables whose keys the user names.
const (
	particleMeans = "observe.particle_means"
	dataMeans     = "observe.data_means"
)

// keys lists every key of a run, in the order of experiment.toml.
var keys = []string{
	"seed",
	"data.kind", "data.dim", "data.delta", "data.informative", "data.path", "data.header", "data.target",
	"data.classes",
	"data.features", "data.order", "data.test", "data.holdout", "data.standardize", "data.noise", "data.seed",
	"data.samples", "data.rows_seed",
	"network.particles", "network.activation", "network.knots", "network.coefficients", "network.train",
	"network.loss", "network.output_scale", "network.sphere",
	"init.file", "init.w", "init.w.law", "init.w.scale",
	"init.a", "init.a.law", "init.a.mean", "init.a.scale",
	"init.b", "init.b.law", "init.b.mean", "init.b.scale",
	"init.mirror", "init.seed",
	"sgd.epsilon", "sgd.time", "sgd.steps", "sgd.batch", "sgd.schedule", "sgd.rates.a", "sgd.rates.b", "sgd.rates.w",
	"sgd.decay", "sgd.temperature",
	"observe.times", "observe.spacing", "observe.snapshots", "observe.every", "observe.risk_samples",
	"observe.particles", "observe.limit", "observe.tracers", "observe.terms", particleMeans, dataMeans,
	"limit.tolerance", "limit.effort", "limit.trial", "limit.spread", "limit.discrete",
}

// defaults holds those that depend on no other key.
var defaults = map[string]any{
	"seed":                 1,
	"data.order":           "random",
	"data.holdout":         0,
	"data.standardize":     false,
	"data.noise":           0,
	"network.train":        []string{"w"},
	"network.loss":         "square",
	"network.output_scale": 1,
	"init.w.law":           "normal",
	"init.w.scale":         1,
	"init.a":               1,
	"init.a.mean":          0,
	"init.a.scale":         1,
	"init.b":               0,
	"init.b.mean":          0,
	"init.b.scale":         1,
	"init.mirror":          false,
	"sgd.batch":            1,
	"sgd.schedule":         "1",
	"sgd.rates.a":          1,
	"sgd.rates.b":          1,
	"sgd.rates.w":          1,
	"sgd.decay":            0,
	"sgd.temperature":      0,
	"observe.spacing":      "even",
	"observe.snapshots":    []any{},
	"observe.every":        0,
	"observe.limit":        true,
	"observe.terms":        false,
	"limit.tolerance":      limit.DefaultTolerance,
	"limit.effort":         1,
	"limit.spread":         true,
	"limit.discrete":       false,
}

// alternatives pairs the keys that say the same thing in two ways. Overriding one removes the other.
var alternatives = map[string]string{
	"sgd.time": "sgd.steps", "sgd.steps": "sgd.time",
	"data.test": "data.holdout", "data.holdout": "data.test",
	"observe.times": "observe.spacing", "observe.spacing": "observe.times",
}

// selectors maps a key or a table that is read only sometimes to the key that decides whether it is.
var selectors = map[string]string{
	"data":                 "data.kind",
	"network.knots":        "network.activation",
	"network.coefficients": "network.activation",
	"init":                 "init.file",
	"sgd":                  "network.train", // for the rates
}

// paths lists the keys that name a file.
var paths = []string{"data.path", "data.test", "init.file"}

// Error is a fault in an experiment.
type Error struct {
	Where   string // the file and line, or the flag
	Key     string // empty when the text cannot be parsed
	Problem string
}

func (e *Error) Error() string {
	if e.Key == "" {
		return e.Where + ": " + e.Problem
	}
	return e.Where + ": " + e.Key + ": " + e.Problem
}

// within reports whether key is the given table or lies inside it.
func within(key, table string) bool {
	rest, found := strings.CutPrefix(key, table)
	return found && (rest == "" || rest[0] == '.')
}

func isKey(key string) bool {
	return slices.Contains(keys, key) || within(key, particleMeans) || within(key, dataMeans)
}

// keysIn lists the keys of a map that lie inside a table, in the order of their names.
func keysIn[V any](values map[string]V, table string) []string {
	var inside []string
	for key := range maps.Keys(values) {
		if key != table && within(key, table) {
			inside = append(inside, key)
		}
	}
	slices.Sort(inside)
	return inside
}

const abridgedLength = 80

// abridge keeps a message short whatever was typed.
func abridge(text string) string {
	short := fmt.Sprintf("%.*s", abridgedLength, text)
	if short != text {
		return short + "…"
	}
	return text
}
