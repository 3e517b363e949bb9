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

// Record is one line of the journal. A later record replaces an earlier one with the same key.
type Record struct {
	Format int    `json:"format"`
	Run    *Run   `json:"run,omitempty"`
	Limit  *Limit `json:"limit,omitempty"`
}

// inPresentFormat tells the JSON of a Record, or of a checkpoint's header, from that of an earlier format.
func inPresentFormat(text []byte) bool {
	return bytes.HasPrefix(text, fmt.Appendf(nil, `{"format":%d,`, Format))
}

// journal is an append-only log of finished work, a line with its own checksum for each piece.
type journal struct {
	path string

	mu     sync.Mutex
	file   *os.File
	synced time.Time
}

// AddRun records a run that finished or diverged, and then puts its final particles in place. It is safe for
// concurrent use.
func (f *Folder) AddRun(run *Run) error {
	if err := f.add(Record{Run: run}); err != nil {
		return err
	}
	return f.placeParticles(run)
}

// AddLimit records a solved limit. It is safe for concurrent use.
func (f *Folder) AddLimit(limit *Limit) error { return f.add(Record{Limit: limit}) }

func (f *Folder) add(r Record) error {
	r.Format = Format
	line, err := encodeLine(r)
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
	err := errors.Join(f.journal.close(), f.Write(f.journal.path, func(w io.Writer) error {
		_, err := readJournal(f.journal.path, func(text []byte) error {
			var record struct{ Run struct{ Key string } } // which every format has
			if err := json.Unmarshal(text, &record); err != nil || forgotten[record.Run.Key] {
				return err
			}
			_, err := fmt.Fprintf(w, "\n%s %s", checksum(text), text)
			return err
		})
		return err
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

// encodeLine makes a line of a checksum, a space and JSON.
func encodeLine(value any) ([]byte, error) {
	data, err := json.Marshal(value)
	return append([]byte(checksum(data)+" "), data...), err
}

// decodeLine returns the JSON of a line that encodeLine made, and reports whether it is sound.
func decodeLine(line []byte) (text []byte, sound bool) {
	sum, text, _ := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte(" "))
	return text, string(sum) == checksum(text)
}

func checksum(data []byte) string { return fmt.Sprintf("%08x", crc32.Checksum(data, castagnoli)) }

// readJournal visits the JSON of the sound lines, and counts the others, whose work counts as not done.
func readJournal(path string, visit func(text []byte) error) (damaged int, err error) {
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
		if text, sound := decodeLine(line); sound {
			if err := visit(text); err != nil {
				return damaged, err
			}
		} else if len(bytes.TrimSpace(line)) > 0 {
			damaged++
		}
		if errors.Is(err, io.EOF) {
			return damaged, nil
		} else if err != nil {
			return damaged, err
		}
	}
}
