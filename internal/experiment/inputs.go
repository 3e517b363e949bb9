package experiment

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/examples"
	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/samples"
)

// builtIn starts the path of a data file that is part of the program.
const builtIn = "example:"

// inputs reads what an experiment refers to, once for all the runs of a sweep.
type inputs struct {
	dir     string
	notes   []string
	tables  map[string]*dataFile
	starts  map[string][]float64
	targets map[samples.Law]bool
	digests map[*float64][]byte
}

type dataFile struct {
	rows    *samples.Table
	columns table.Columns
}

func newInputs(dir string) *inputs {
	return &inputs{
		dir: dir, tables: map[string]*dataFile{}, starts: map[string][]float64{},
		targets: map[samples.Law]bool{}, digests: map[*float64][]byte{},
	}
}

// locate makes a path absolute, so that experiment.toml can be run from anywhere.
func (in *inputs) locate(path string) string {
	if filepath.IsAbs(path) || strings.HasPrefix(path, builtIn) {
		return path
	}
	return filepath.Join(in.dir, path)
}

func (in *inputs) table(path string, want table.Columns) (*dataFile, error) {
	key := fmt.Sprintf("%q %q", path, want)
	if in.tables[key] == nil {
		t, err := readTable(path, want)
		if err != nil {
			return nil, err
		}
		if err := checkRange(t); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		in.notes = append(in.notes, t.Notes...)
		in.tables[key] = &dataFile{&samples.Table{X: t.X, Y: t.Y}, table.Columns{Target: t.Target, Features: t.Features}}
	}
	return in.tables[key], nil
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
	key := fmt.Sprint(path, width)
	if in.starts[key] == nil {
		rows, err := readStart(path, width)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		in.starts[key] = rows
	}
	return in.starts[key], nil
}

// checkTarget tries the target on some samples, so that log(x1) is not blamed on the step size.
func (in *inputs) checkTarget(law samples.Law) error {
	if law.Noise = 0; in.targets[law] {
		return nil
	}
	stream, err := samples.NewStream(law, 0, samples.HeldOut)
	if err != nil {
		return err
	}
	_, labels := stream.Rows(0, min(4096, 1_000_000/law.Dim))
	if i := slices.IndexFunc(labels, outOfRange); i >= 0 {
		return fmt.Errorf("must be finite and within ±1e15 for every x, but gives %g for some", labels[i])
	}
	in.targets[law] = true
	return nil
}

func outOfRange(x float64) bool { return !(math.Abs(x) <= maxMagnitude) }

// digest identifies numbers that were read from a file.
func (in *inputs) digest(values []float64) []byte {
	if len(values) == 0 {
		return nil
	}
	if in.digests[&values[0]] == nil {
		hash := sha256.New()
		for chunk := range slices.Chunk(values, 1<<12) {
			_ = binary.Write(hash, binary.LittleEndian, chunk) // a hash never fails
		}
		in.digests[&values[0]] = hash.Sum(nil)
	}
	return in.digests[&values[0]]
}
