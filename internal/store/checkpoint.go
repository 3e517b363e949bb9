package store

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/pkg/particles"
)

const checkpointPrefix = "checkpoint-"

// checkpointHeader is all that a run needs to go on, besides its particles. It can also be read as a Record.
type checkpointHeader struct {
	Format   int                `json:"format"`
	Run      *Run               `json:"run"`
	Progress particles.Progress `json:"progress"`
}

// Checkpoint is an open checkpoint: a header on a line with its own checksum, the particles' state, and the CRC-32C of
// that. The run's record as of the checkpoint is in Stored.Paused.
type Checkpoint struct {
	Progress particles.Progress
	header   []byte // JSON
	file     *os.File
	state    *io.SectionReader
}

// Start is where an engine resumes. It can be read until Close.
func (c *Checkpoint) Start() particles.Start {
	return particles.Start{Step: c.Progress.Step, State: c.state}
}

// Close closes the file.
func (c *Checkpoint) Close() error { return c.file.Close() }

// SaveCheckpoint writes a checkpoint beside the run's earlier ones, and opens it.
func (f *Folder) SaveCheckpoint(run *Run, p particles.Progress, writeState func(io.Writer) error) (*Checkpoint, error) {
	header, err := encodeLine(checkpointHeader{Format, run, p})
	if err != nil {
		return nil, err
	}
	// The checkpoint may refer to a limit in the journal, which must then outlive a power cut too.
	if err := f.journal.sync(); err != nil {
		return nil, err
	}
	path := f.Path(stateDir, fmt.Sprintf("%s%s-%015d", checkpointPrefix, run.Key, p.Step))
	err = f.Write(path, func(w io.Writer) error {
		if _, err := w.Write(append(header, '\n')); err != nil {
			return err
		}
		return withChecksum(writeState)(w)
	})
	if err != nil {
		return nil, err
	}
	return openCheckpoint(path)
}

// LoadCheckpoint opens and verifies a run's last checkpoint. It returns nil if there is none,
// and an error if it is damaged.
func (f *Folder) LoadCheckpoint(key string) (*Checkpoint, error) {
	paths := checkpointsOf(f.dir, key)
	if len(paths) == 0 {
		return nil, nil
	}
	c, err := openCheckpoint(slices.Max(paths))
	if err != nil {
		return nil, err
	}
	if err := c.verify(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// DropCheckpoints removes a run's checkpoints except keep, which may be nil.
// The empty key means every run.
func (f *Folder) DropCheckpoints(key string, keep *Checkpoint) error {
	for _, path := range checkpointsOf(f.dir, key) {
		if keep != nil && path == keep.file.Name() {
			continue
		}
		if err := f.Check(); err != nil {
			return err
		}
		// What replaces the checkpoint must be on the disk first.
		if err := errors.Join(f.journal.sync(), os.Remove(path)); err != nil {
			return err
		}
	}
	return nil
}

// checkpointsOf lists the checkpoints of the runs whose keys start with key.
func checkpointsOf(dir, key string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(dir, stateDir)) // a folder that is not there has none
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), checkpointPrefix+key) {
			paths = append(paths, filepath.Join(dir, stateDir, entry.Name()))
		}
	}
	return paths
}

func openCheckpoint(path string) (*Checkpoint, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{file: file}
	header, _ := bufio.NewReader(file).ReadBytes('\n') // a short header fails its checksum
	size, err := file.Seek(0, io.SeekEnd)
	text, sound := decodeLine(header)
	var common struct { // to all formats
		Format   int
		Progress particles.Progress
	}
	if err != nil || !sound || json.Unmarshal(text, &common) != nil || common.Format > Format {
		return nil, errors.Join(c.damaged(), err, c.Close())
	}
	c.header, c.Progress = text, common.Progress
	c.state = io.NewSectionReader(file, int64(len(header)), max(size-int64(len(header))-crc32.Size, 0))
	return c, nil
}

func (c *Checkpoint) verify() error {
	sum, stored := crc32.New(castagnoli), make([]byte, crc32.Size)
	_, start, size := c.state.Outer()
	_, readErr := io.Copy(sum, io.NewSectionReader(c.file, start, size))
	_, sumErr := c.file.ReadAt(stored, start+size)
	if readErr != nil || sumErr != nil || !bytes.Equal(stored, sum.Sum(nil)) {
		return c.damaged()
	}
	return nil
}

func (c *Checkpoint) damaged() error { return fmt.Errorf("%s fails its checksum", c.file.Name()) }
