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

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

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

// AddRun records a run that finished or diverged. It is safe for concurrent use.
func (f *Folder) AddRun(run *Run) error { return f.journal.add(record{Run: run}) }

// AddLimit records a solved limit. It is safe for concurrent use.
func (f *Folder) AddLimit(limit *Limit) error { return f.journal.add(record{Limit: limit}) }

func (j *journal) add(r record) error {
	line, err := seal(r)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.file == nil {
		if err := os.MkdirAll(filepath.Dir(j.path), 0o777); err != nil {
			return err
		}
		if j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
			return err
		}
		j.synced = time.Now()
	}
	// The newline comes first, so that it ends a line that a crash left torn.
	if _, err := j.file.Write(append([]byte("\n"), line...)); err != nil || time.Since(j.synced) < syncEvery {
		return err
	}
	j.synced = time.Now()
	return j.file.Sync()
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

// readJournal visits the sound records. The work in a damaged one counts as not done.
func readJournal(path string, visit func(record)) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReaderSize(file, 1<<16)
	for {
		line, err := lines.ReadBytes('\n')
		if r := (record{}); unseal(line, &r) {
			visit(r)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
