package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"

	"github.com/meanfield/meanfield/internal/npy"
	"github.com/meanfield/meanfield/pkg/particles"
)

// WriteSnapshot writes the particles of a step, and notes their checksum in the run's record.
func (f *Folder) WriteSnapshot(run *Run, step, steps int64, write func(io.Writer) error) error {
	return f.Write(filepath.Join(f.RunDir(run.Key), SnapshotName(step, steps)), run.noting(step, write))
}

// StageParticles is WriteSnapshot for the final particles. They stay in a temporary file until AddRun has recorded
// that the run finished. Otherwise a full disk could leave them under the time of an earlier end.
func (f *Folder) StageParticles(run *Run, step int64, write func(io.Writer) error) error {
	return writeTemporary(f.particlesPath(run), run.noting(step, write), f.Check)
}

// PlaceParticles finishes the work of a process that was killed within AddRun: it puts in place each temporary file of
// particles whose checksum is in the journal.
func (f *Folder) PlaceParticles(stored *Stored) (err error) {
	for _, run := range stored.Ended {
		sum, noted := run.ParticleSums[run.Summary.Steps]
		if noted && sum.Check(temporaryOf(f.particlesPath(run))) == nil {
			err = errors.Join(err, f.placeParticles(run))
		}
	}
	return err
}

func (f *Folder) placeParticles(run *Run) error {
	path := f.particlesPath(run)
	if run.Status != Finished || !exists(temporaryOf(path)) {
		return nil
	}
	// The record must outlive a power cut if the particles do.
	if err := f.journal.sync(); err != nil {
		return err
	}
	return placeTemporary(path)
}

func (f *Folder) particlesPath(run *Run) string {
	return filepath.Join(f.RunDir(run.Key), ParticlesName)
}

// noting makes write note the checksum of a step's particles.
func (r *Run) noting(step int64, write func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) error {
		var sum Checksum
		if err := write(io.MultiWriter(w, &sum)); err != nil {
			return err
		}
		r.NoteParticles(step, sum)
		return nil
	}
}

// NoteParticles records the checksum of the particles of a step.
func (r *Run) NoteParticles(step int64, sum Checksum) {
	sums := map[int64]Checksum{} // a new map, since copies of the record share the old one
	maps.Copy(sums, r.ParticleSums)
	sums[step], r.ParticleSums = sum, sums
}

// CheckParticles fails unless a file holds the particles that the run wrote at a step.
func (r *Run) CheckParticles(path string, step int64) error { return r.ParticleSums[step].Check(path) }

// FinalState returns the particles at which a run finished, as a state that an engine can resume from. That state is
// read from the .npy file itself, so the disk holds no second copy. It fails if the particles or the series have
// changed.
func (f *Folder) FinalState(run *Run, width int) (particles.Start, error) {
	dir, step := f.RunDir(run.Key), run.Summary.Steps
	// A continuation that diverged has left the particles as a snapshot.
	path := cmp.Or(Snapshots(dir)[step], f.particlesPath(run))
	state := npyState{path, int64(len(npy.MatrixHeader(run.N, width)))}
	return particles.Start{Step: step, State: state}, cmp.Or(run.CheckParticles(path, step), run.SeriesSums.Check(dir))
}

// npyState reads a file that npy.Write wrote as an engine's state, in which a number takes eight bytes too. It opens
// the file for each read, since Windows cannot replace an open file.
type npyState struct {
	path   string
	header int64 // bytes before the first number
}

// ReadAt implements io.ReaderAt.
func (s npyState) ReadAt(state []byte, offset int64) (int, error) {
	file, err := os.Open(s.path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	const float64Bytes = 8
	skipped := offset % float64Bytes
	values := make([]float64, (skipped+int64(len(state))+float64Bytes-1)/float64Bytes)
	from := io.NewSectionReader(file, s.header+offset-skipped, float64Bytes*int64(len(values)))
	if err := binary.Read(from, binary.LittleEndian, values); err != nil {
		return 0, err
	}
	return copy(state, particles.EncodeRows(values)[skipped:]), nil
}
