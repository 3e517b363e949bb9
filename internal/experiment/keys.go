package experiment

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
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

// keys lists every key of a run, in the order of experiment.toml.
var keys = []string{
	"seed",
	"data.kind", "data.dim", "data.delta", "data.informative", "data.path", "data.target", "data.features", "data.order", "data.noise",
	"network.particles", "network.activation", "network.knots", "network.coefficients", "network.train",
	"init.file", "init.w", "init.w.law", "init.w.scale",
	"init.a", "init.a.law", "init.a.mean", "init.a.scale",
	"init.b", "init.b.law", "init.b.mean", "init.b.scale",
	"sgd.epsilon", "sgd.time", "sgd.steps", "sgd.batch", "sgd.schedule", "sgd.decay", "sgd.temperature",
	"observe.times", "observe.snapshots", "observe.every", "observe.risk_samples", "observe.particles",
	"observe.limit", "observe.tracers", "observe.terms",
	"limit.tolerance", "limit.effort", "limit.trial",
}

// rivals pairs the keys that say the same thing in two ways. Overriding one removes the other.
var rivals = map[string]string{"sgd.time": "sgd.steps", "sgd.steps": "sgd.time"}

// selectors maps a key that applies only sometimes to the key that decides whether it does.
var selectors = map[string]string{
	"data":                 "data.kind",
	"network.knots":        "network.activation",
	"network.coefficients": "network.activation",
	"init":                 "init.file",
}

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

func isTable(key string) bool {
	return slices.ContainsFunc(keys, func(known string) bool { return known != key && within(known, key) })
}

func unknownKey(key, where string) error {
	if isTable(key) {
		return &Error{where, key, "is a table of keys, and takes no value of its own"}
	}
	return &Error{where, abridge(key), fmt.Sprintf("unknown key; did you mean %s?", nearestKey(key))}
}

// nearestKey finds the key that was meant, whether it was misspelt or put in the wrong table.
func nearestKey(key string) string {
	key = strings.ToLower(abridge(key))
	last := func(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }
	distance := func(known string) int {
		return levenshtein.ComputeDistance(key, known) + 3*levenshtein.ComputeDistance(last(key), last(known))
	}
	return slices.MinFunc(keys, func(a, b string) int { return distance(a) - distance(b) })
}

const abridgedLength = 80

// abridge keeps a message short whatever was typed.
func abridge(text string) string {
	if short := fmt.Sprintf("%.*s", abridgedLength, text); short != text {
		return short + "…"
	}
	return text
}
