package experiment

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/meanfield/meanfield/examples"
	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/samples"
)

// builtIn starts the path of a data file that is part of the program.
const builtIn = "example:"

// inputs reads what an experiment refers to, once for all the runs of a sweep. It is safe for concurrent use.
type inputs struct {
	dir      string
	tables   memo[string, *dataFile]
	starts   memo[string, []float64]
	formulas memo[[2]string, *formula.Formula]
	targets  memo[samples.Law, int]
	digests  memo[*float64, []byte]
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

type dataFile struct {
	rows    *samples.Table
	columns table.Columns
	notes   []string
}

// notes says what the user should know about how the tables were read.
func (in *inputs) notes() (notes []string) {
	for _, result := range in.tables.results.Range {
		if file, err := result.(func() (*dataFile, error))(); err == nil {
			notes = append(notes, file.notes...)
		}
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

// locate makes a path absolute, so that experiment.toml can be run from anywhere.
func (in *inputs) locate(path string) string {
	if filepath.IsAbs(path) || strings.HasPrefix(path, builtIn) {
		return path
	}
	return filepath.Join(in.dir, path)
}

func (in *inputs) table(path string, want table.Columns) (*dataFile, error) {
	return in.tables.get(fmt.Sprintf("%q %q", path, want), func() (*dataFile, error) {
		t, err := readTable(path, want)
		if err != nil {
			return nil, err
		}
		if err := checkRange(t); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return &dataFile{&samples.Table{X: t.X, Y: t.Y}, table.Columns{Target: t.Target, Features: t.Features}, t.Notes}, nil
	})
}

// checkRange refuses values that overflow float32 arithmetic whatever the step size.
func checkRange(t *table.Table) error {
	const problem = "column %q holds %g; every value must be within ±1e15, and is best of about unit size"
	if i := slices.IndexFunc(t.X, outOfRange); i >= 0 {
		return fmt.Errorf(problem, t.Features[i%len(t.Features)], t.X[i])
	}
	if i := slices.IndexFunc(t.Y, outOfRange); i >= 0 {
		return fmt.Errorf(problem, t.Target, t.Y[i])
	}
	return nil
}

func readTable(path string, want table.Columns) (*table.Table, error) {
	name, found := strings.CutPrefix(path, builtIn)
	if !found {
		return table.Read(path, want)
	}
	data, err := examples.File(name)
	if err != nil {
		return nil, err
	}
	return table.Parse(path, data, want)
}

func (in *inputs) start(path string, width int) ([]float64, error) {
	return in.starts.get(fmt.Sprint(width, " ", path), func() ([]float64, error) {
		rows, err := readStart(path, width)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return rows, nil
	})
}

// formula compiles a formula in one variable.
func (in *inputs) formula(text, variable string) (*formula.Formula, error) {
	return in.formulas.get([2]string{text, variable}, func() (*formula.Formula, error) { return formula.Parse(text, variable) })
}

// checkTarget tries the target on some samples, so that log(x1) is not blamed on the step size.
// That is done once for all dimensions.
func (in *inputs) checkTarget(law samples.Law) error {
	bare := samples.Law{Kind: law.Kind, Target: law.Target}
	least, err := in.targets.get(bare, func() (int, error) { return tryTarget(bare) })
	if err != nil || least > law.Dim {
		_, syntax := formula.ParseTarget(law.Target, law.Dim) // which names this run's variables
		return cmp.Or(syntax, err)
	}
	return nil
}

// tryTarget returns the least dimension that the target needs.
func tryTarget(law samples.Law) (int, error) {
	target, err := formula.ParseTarget(law.Target, maxDim)
	if err != nil {
		return 0, err
	}
	law.Dim = 1 + slices.Max(append([]int{0}, target.Uses()...))
	stream, err := samples.NewStream(law, 0, samples.HeldOut)
	if err != nil {
		return 0, err
	}
	_, labels := stream.Rows(0, min(4096, 4_000_000/max(law.Dim, len(law.Target))))
	if i := slices.IndexFunc(labels, outOfRange); i >= 0 {
		return 0, fmt.Errorf("must be finite and within ±1e15 for every x, but gives %g for some", labels[i])
	}
	return law.Dim, nil
}

func outOfRange(x float64) bool { return !(math.Abs(x) <= maxMagnitude) }

// digest identifies numbers that were read from a file.
func (in *inputs) digest(values []float64) []byte {
	if len(values) == 0 {
		return nil
	}
	digest, _ := in.digests.get(&values[0], func() ([]byte, error) {
		hash := sha256.New()
		for chunk := range slices.Chunk(values, 1<<12) {
			_ = binary.Write(hash, binary.LittleEndian, chunk) // a hash never fails
		}
		return hash.Sum(nil), nil
	})
	return digest
}
