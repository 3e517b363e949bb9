// Package table reads numeric columns from files as people, spreadsheets and NumPy save them, and writes CSV.
// A value is read as written or refused by line and column: nothing becomes zero and no row is dropped.
package table

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize/english"

	"github.com/meanfield/meanfield/internal/machine"
	"github.com/meanfield/meanfield/internal/npy"
)

// Limits on one file.
const (
	MaxBytes   = 8 << 30     // of text
	MaxValues  = 500_000_000 // rows × columns read
	MaxColumns = 100_000
)

// Columns chooses what to read, by header name. Letter case and stray spaces do not matter.
type Columns struct {
	Targets  []string // nil: the column "y" if there is one, or else the last
	Features []string // empty: all the other columns, in order
	Header   *bool    // whether a row names the columns; if nil, the file decides
	Classes  bool     // the one target holds classes, which may be text

	training *Schema // set for test rows and new rows, which must match the training table
	dim      int     // the number of features of the training table
	noTarget bool    // read the features alone, and skip no row
}

// firstTarget is the name by which a header can be recognised. It is empty if no target was named.
func (want Columns) firstTarget() string {
	if len(want.Targets) == 0 {
		return ""
	}
	return want.Targets[0]
}

// Table holds the chosen columns: at least one row and one feature, all finite.
type Table struct {
	Targets  []string // as the file spells them, like Features
	Features []string
	X        []float64 // row by row, a value for each of Features
	Y        []float64 // likewise, for Targets
	Classes  []string  // in order, if they were asked for; Y then holds places in this list
	Layout   []string  // the names of all the columns
	Notes    []string  // what the user should know about how the file was read
	// TextClasses says that the classes are text. In an array they may be, even where they look like numbers.
	TextClasses bool
}

// Rows is the number of rows.
func (t *Table) Rows() int { return len(t.X) / len(t.Features) }

// String says what was read.
func (t *Table) String() string {
	return fmt.Sprintf("%s, with the %s %s and %s: %s", english.Plural(t.Rows(), "row", ""),
		english.PluralWord(len(t.Targets), "target", ""), List(t.Targets),
		english.Plural(len(t.Features), "feature", ""), List(t.Features))
}

// File is a file's path or, with its Data, the name of one that is in memory.
type File struct {
	Name string
	Data []byte
}

// Read loads the chosen columns of a file. Every error names the file and is the input's fault.
func Read(path string, want Columns) (*Table, error) { return File{Name: path}.Table(want) }

// Table is Read for any File.
func (f File) Table(want Columns) (t *Table, err error) {
	err = f.open(func(s *source) error {
		t, err = s.table(want)
		if err == nil && want.Targets == nil && want.training == nil {
			err = t.checkDefaultTarget()
		}
		return err
	})
	return t, err
}

// source is a file that is being read.
type source struct {
	*bufio.Reader                   // its bytes, decompressed
	file          *io.SectionReader // for another pass; empty if the file is a pipe
	memory        int64             // that the process may use
}

func (f File) open(read func(*source) error) (err error) {
	var contents interface {
		io.Reader
		io.ReaderAt
	} = bytes.NewReader(f.Data)
	size := int64(len(f.Data))
	if f.Data == nil {
		file, err := os.Open(f.Name)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if info.IsDir() {
			return fmt.Errorf("%s is a folder, not a file", f.Name)
		}
		contents, size = file, info.Size()
	}
	s := &source{file: io.NewSectionReader(contents, 0, size), memory: machine.Memory()}
	s.Reader, err = gunzip(contents)
	if err == nil {
		err = read(s)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file is cut short")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return nil
}

// gunzip decompresses the file if it begins as a gzip file does.
func gunzip(r io.Reader) (*bufio.Reader, error) {
	const gzipMagic = "\x1f\x8b"
	gzipped := bufio.NewReaderSize(r, chunkBytes)
	if !startsWith(gzipped, gzipMagic) {
		return gzipped, nil
	}
	plain, err := gzip.NewReader(gzipped)
	return bufio.NewReaderSize(plain, chunkBytes), err
}

func startsWith(r *bufio.Reader, magic string) bool {
	start, _ := r.Peek(len(magic)) // a later read returns the same error
	return string(start) == magic
}

func (s *source) table(want Columns) (*Table, error) {
	if startsWith(s.Reader, npy.Magic) {
		return s.arrayTable(want)
	}
	return s.textTable(want)
}

// checkRoom leaves a third of the memory, and three values a row, for the work done on the table.
func (s *source) checkRoom(rows, rowValues int) error {
	const bytesPerValue, spareValues = 8, 3
	columns := int64(rowValues)
	most := min(MaxValues/columns, s.memory/3*2/bytesPerValue/(columns+spareValues))
	if int64(rows) > most {
		return fmt.Errorf("too many rows of %d columns: %d fit, within the limit of %d values and %.1f GiB of memory",
			columns, most, MaxValues, float64(s.memory)/(1<<30))
	}
	return nil
}
