package store

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const journalName = "journal"

// syncEvery bounds what a power cut can cost; a sync for each tiny run would idle the cores.
const syncEvery = 5 * time.Second

// record is one line of the journal. A later record replaces an earlier one with the same key.
type record struct {
	Run   *Run   `json:"run,omitempty"`
	Limit *Limit `json:"limit,omitempty"`
}

// journal is an append-only log of finished work, a sealed line for each piece.
type journal struct {
	path string

	mu     sync.Mutex
	file   *os.File
	synced time.Time
}

// AddRun records a run that finished or diverged, and then puts its final particles in place. It is safe for
// concurrent use.
func (f *Folder) AddRun(run *Run) error {
	if err := f.add(record{Run: run}); err != nil {
		return err
	}
	return f.placeParticles(run)
}

// AddLimit records a solved limit. It is safe for concurrent use.
func (f *Folder) AddLimit(limit *Limit) error { return f.add(record{Limit: limit}) }

func (f *Folder) add(r record) error {
	line, err := seal(r)
	if err != nil {
		return err
	}
	if err := f.Check(); err != nil {
		return err
	}
	return f.journal.add(line)
}

func (j *journal) add(line []byte) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		if err := os.MkdirAll(filepath.Dir(j.path), 0o777); err != nil {
			return err
		}
		file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		if err != nil {
			return err
		}
		j.file, j.synced = file, time.Now()
	}
	// The newline comes first, so that it ends a line that a crash left torn.
	if _, err := j.file.Write(append([]byte("\n"), line...)); err != nil || time.Since(j.synced) < syncEvery {
		return err
	}
	j.synced = time.Now()
	return j.file.Sync()
}

// Forget removes all that the folder holds of some runs, and the damaged lines of the journal.
func (f *Folder) Forget(keys []string) error {
	forgotten := map[string]bool{}
	for _, key := range keys {
		forgotten[key] = true
	}
	err := errors.Join(f.journal.close(), f.Write(f.journal.path, func(w io.Writer) (writeErr error) {
		_, readErr := readJournal(f.journal.path, func(r record, line []byte) {
			if writeErr == nil && (r.Run == nil || !forgotten[r.Run.Key]) {
				_, writeErr = fmt.Fprintf(w, "\n%s", line)
			}
		})
		return errors.Join(readErr, writeErr)
	}))
	for i := 0; i < len(keys) && err == nil; i++ {
		err = errors.Join(f.DropCheckpoints(keys[i], nil), os.RemoveAll(f.Path(runsDir, keys[i])))
	}
	return err
}

func (j *journal) sync() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		return nil
	}
	return j.file.Sync()
}

func (j *journal) close() error {
	if j.file == nil {
		return nil
	}
	err := errors.Join(j.sync(), j.file.Close())
	j.file = nil
	return err
}

// seal makes a line of a checksum, a space and JSON.
func seal(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	return append([]byte(checksum(data)+" "), data...), err
}

// unseal reads what seal made, and reports whether it was sound.
func unseal(line []byte, value any) bool {
	sum, data, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(" "))
	return string(sum) == checksum(data) && json.Unmarshal(data, value) == nil
}

func checksum(data []byte) string { return fmt.Sprintf("%08x", crc32.Checksum(data, castagnoli)) }

// readJournal visits the sound records with their lines, and counts the others, whose work counts as not done.
func readJournal(path string, visit func(r record, line []byte)) (damaged int, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(file, bufferBytes)
	for {
		line, err := lines.ReadBytes('\n')
		line = bytes.TrimSuffix(line, []byte("\n"))
		var r record
		if unseal(line, &r) {
			visit(r, line)
		} else if len(line) > 0 {
			damaged++
		}
		if errors.Is(err, io.EOF) {
			return damaged, nil
		} else if err != nil {
			return damaged, err
		}
	}
}
