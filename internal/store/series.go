package store

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

var seriesFiles = [...]string{"moments.csv", "histograms.csv"}

// SeriesMark is how long the files of a Series were at a checkpoint.
type SeriesMark [len(seriesFiles)]int64

func (m SeriesMark) check(dir string) error {
	for i, length := range m {
		path := filepath.Join(dir, seriesFiles[i])
		if info, err := os.Stat(path); length > 0 && (err != nil || info.Size() < length) {
			return fmt.Errorf("%s has lost rows", path)
		}
	}
	return nil
}

// Series streams what observe.every gathers to moments.csv and histograms.csv.
type Series struct {
	moments, histograms seriesFile
}

// seriesFile gets its header with its first row.
type seriesFile struct {
	*os.File
	columns []string
	writer  *table.Writer
}

// OpenSeries goes on from a mark, or from nothing with the zero mark. Later rows are cut off.
func OpenSeries(dir string, from SeriesMark) (*Series, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	s := &Series{}
	for i, file := range s.files() {
		if err := file.open(filepath.Join(dir, seriesFiles[i]), from[i]); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func (s *Series) files() [len(seriesFiles)]*seriesFile {
	return [...]*seriesFile{&s.moments, &s.histograms}
}

// open keeps the columns that the file began with, whichever means are observed today.
func (f *seriesFile) open(path string, length int64) (err error) {
	f.File, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	if length > 0 {
		f.columns, err = csv.NewReader(f).Read()
		f.writer = table.Continue(f, len(f.columns))
	}
	_, seekErr := f.Seek(length, io.SeekStart)
	return errors.Join(err, seekErr, f.Truncate(length))
}

func (f *seriesFile) begin(columns ...string) {
	f.columns, f.writer = columns, table.NewWriter(f, columns)
}

// Add writes the rows of one step. Of the means that are observed, those that have no value get an empty cell.
func (s *Series) Add(step int64, t float64, observed []model.Mean, means Means, histogram map[int]int64) error {
	if s.moments.writer == nil {
		s.moments.begin(append([]string{"step", "t"}, namesOf(observed)...)...)
		s.histograms.begin("step", "low", "high", "count")
	}
	values := []any{step, t}
	for _, name := range s.moments.columns[len(values):] {
		if value, found := means[name]; found {
			values = append(values, value)
		} else {
			values = append(values, nil)
		}
	}
	s.moments.writer.Row(values...)
	for _, bin := range slices.Sorted(maps.Keys(histogram)) {
		s.histograms.writer.Row(step, particles.BinEdge(bin), particles.BinEdge(bin+1), histogram[bin])
	}
	return errors.Join(s.moments.writer.Err(), s.histograms.writer.Err())
}

// Sync puts the rows so far on the disk, and marks their end.
func (s *Series) Sync() (mark SeriesMark, err error) {
	for i, file := range s.files() {
		if file.writer == nil {
			continue
		}
		if err := errors.Join(file.writer.Flush(), file.Sync()); err != nil {
			return mark, err
		}
		mark[i], err = file.Seek(0, io.SeekCurrent)
		if err != nil {
			return mark, err
		}
	}
	return mark, nil
}

// Close closes the files. Rows since the last Sync may be lost.
func (s *Series) Close() {
	for _, file := range s.files() {
		file.Close()
	}
}
