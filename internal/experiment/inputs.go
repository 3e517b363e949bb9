package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/meanfield/meanfield/examples"
	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// builtIn starts the path of a data file that is part of the program.
const builtIn = "example:"

// inputs reads what an experiment refers to, once for all the runs of a sweep. It is safe for concurrent use.
type inputs struct {
	dir        string
	files      memo[string, *dataFile]
	dataSets   memo[preparation, *dataSet]
	drawn      memo[drawing, *samples.Table]
	starts     memo[string, *startFile]
	formulas   memo[[2]string, *formula.Formula]
	schedules  memo[string, func(t float64) float64]
	means      memo[sizedMean, *formula.Formula]
	triedMeans memo[triedMean, bool]
	filledIn   memo[sizedFormula, string]
	targets    memo[samples.Law, triedTarget]
	tableBytes atomic.Int64

	lock  sync.Mutex
	noted map[string]bool
}

// memo computes each key's value once.
type memo[K comparable, V any] struct{ results sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	result, found := m.results.Load(key)
	if !found {
		result, _ = m.results.LoadOrStore(key, sync.OnceValues(compute))
	}
	return result.(func() (V, error))()
}

func (in *inputs) note(text string) {
	in.lock.Lock()
	defer in.lock.Unlock()
	if in.noted == nil {
		in.noted = map[string]bool{}
	}
	in.noted[text] = true
}

// notes says what was read from the tables, and how.
func (in *inputs) notes() []string { return slices.Sorted(maps.Keys(in.noted)) }

// locate makes a path absolute, so that experiment.toml can be run from anywhere.
func (in *inputs) locate(path string) string {
	if filepath.IsAbs(path) || strings.HasPrefix(path, builtIn) {
		return path
	}
	return filepath.Join(in.dir, path)
}

func fileAt(path string) (file table.File, err error) {
	file.Name = path
	name, isBuiltIn := strings.CutPrefix(path, builtIn)
	if isBuiltIn {
		file.Data, err = examples.File(name)
	}
	return file, err
}

func (in *inputs) formula(text string, variables ...string) (*formula.Formula, error) {
	key := [2]string{text, strings.Join(variables, " ")}
	return in.formulas.get(key, func() (*formula.Formula, error) { return formula.Parse(text, variables...) })
}

// inTime compiles a formula in t as the model will.
func (in *inputs) inTime(text string) (func(t float64) float64, error) {
	return in.schedules.get(text, func() (func(t float64) float64, error) {
		f, err := (&model.Model{Schedule: text}).Xi()
		return f, errors.Unwrap(err) // which names the schedule
	})
}

// sizeVariable finds N or d in a formula.
var sizeVariable = regexp.MustCompile(`\b[NnDd]\b`)

type sizedFormula struct {
	text   string
	dim, n float64
}

// substitute fills in d and N.
func (in *inputs) substitute(text string, dim, n float64) (string, error) {
	return in.filledIn.get(sizedFormula{text, dim, n}, func() (string, error) {
		return formula.Substitute(text, map[string]float64{"d": dim, "N": n})
	})
}

// triedTarget is what some samples showed of a target.
type triedTarget struct {
	dim    int       // the least that it needs
	labels []float64 // the first few that differ
}

// tryTarget tries the target on some samples, so that log(x1) is not blamed on the step size, and returns the first few
// labels that differ. Where the labels do not depend on the dimension, one try serves all the dimensions of a sweep.
func (in *inputs) tryTarget(law samples.Law) ([]float64, error) {
	bare := law
	bare.Noise = 0
	if law.Distribution().Independent() {
		bare.Dim = 0
	}
	tried, err := in.targets.get(bare, func() (triedTarget, error) { return sampleTarget(bare) })
	if err != nil || tried.dim > law.Dim {
		_, syntax := formula.ParseTarget(law.Target, law.Dim) // which names this run's variables
		return nil, cmp.Or(syntax, err)
	}
	return tried.labels, nil
}

func sampleTarget(law samples.Law) (triedTarget, error) {
	const (
		mostSamples = 4096
		mostWork    = 4_000_000 // coordinates drawn, or characters of the formula evaluated
	)
	target, err := formula.ParseTarget(law.Target, maxDim)
	if err != nil {
		return triedTarget{}, err
	}
	needed := 1 + slices.Max(append([]int{0}, target.Uses()...))
	law.Dim = max(law.Dim, needed)
	stream, err := samples.NewStream(law, 0, samples.HeldOut)
	if err != nil {
		return triedTarget{}, err
	}
	_, labels := stream.Rows(0, min(mostSamples, mostWork/max(law.Dim, len(law.Target))))
	i := slices.IndexFunc(labels, outOfRange)
	if i >= 0 {
		const problem = "must be finite and within ±1e15 for every x, but gives %g for some"
		return triedTarget{}, fmt.Errorf(problem, labels[i])
	}
	return triedTarget{needed, differentLabels(labels)}, nil
}
