package store

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit"
)

const solutionsDir = "limits"

func solutionPath(dir, key string) string { return filepath.Join(dir, stateDir, solutionsDir, key) }

// WriteSolution keeps the solution of the limit with this key, with a checksum.
func (f *Folder) WriteSolution(key string, solution *limit.Solution) error {
	data, err := solution.MarshalBinary()
	if err != nil {
		return err
	}
	return f.Write(solutionPath(f.dir, key), withChecksum(asBytes(data)))
}

// LoadSolution returns what WriteSolution kept in the folder dir. The error is fs.ErrNotExist if there is nothing.
func LoadSolution(dir, key string, o limit.Options) (*limit.Solution, error) {
	data, err := ReadSolution(dir, key)
	if err == nil && converter != nil {
		data, err = converter.Solution(data)
	}
	if err != nil {
		return nil, err
	}
	return limit.Load(data, o)
}

// ReadSolution returns the bytes of a stored solution, if they pass their checksum.
func ReadSolution(dir, key string) ([]byte, error) {
	path := solutionPath(dir, key)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	end, sum := max(len(data)-crc32.Size, 0), crc32.New(castagnoli)
	sum.Write(data[:end])
	if !bytes.Equal(data[end:], sum.Sum(nil)) {
		return nil, fmt.Errorf("%s fails its checksum", path)
	}
	return data[:end], nil
}

// DropUnused removes, once all runs have ended, their checkpoints and the solutions that none of them uses.
func (f *Folder) DropUnused(results *Results) error {
	used := results.LimitsByKey()
	// A run that diverged may be taken back to an earlier end, and then needs the solution that it had there.
	keepAll := slices.ContainsFunc(results.Runs, func(run Run) bool { return run.Status == Diverged })
	entries, _ := os.ReadDir(f.Path(stateDir, solutionsDir)) // a folder that is not there has none
	for _, entry := range entries {
		if keepAll || used[entry.Name()] != nil {
			continue
		}
		if err := f.Check(); err != nil {
			return err
		}
		if err := os.Remove(solutionPath(f.dir, entry.Name())); err != nil {
			return err
		}
	}
	return f.DropCheckpoints("", nil)
}

// withChecksum follows what write produces with its CRC-32C.
func withChecksum(write func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) error {
		sum := crc32.New(castagnoli)
		if err := write(io.MultiWriter(w, sum)); err != nil {
			return err
		}
		_, err := w.Write(sum.Sum(nil))
		return err
	}
}
