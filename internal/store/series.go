package store

import (
	"encoding/csv"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

var seriesFiles = [...]string{"moments.csv", "histograms.csv"}

// SeriesSums holds the checksums of the files of a Series, as far as they had been written.
type SeriesSums [len(seriesFiles)]Checksum

// Check fails if the rows have changed. Later ones may follow them.
func (s SeriesSums) Check(dir string) error {
	for i, sum := range s {
		if err := sum.checkUpTo(filepath.Join(dir, seriesFiles[i]), sum.Bytes); err != nil && sum.Bytes > 0 {
			return err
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
	sum     Checksum // of all that is in the file
}

// OpenSeries goes on after the rows that some checksums cover, and cuts off any later ones.
func OpenSeries(dir string, from SeriesSums) (*Series, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	s := &Series{}
	for i, file := range s.files() {
		if err := file.open(filepath.Join(dir, seriesFiles[i]), from[i].Bytes); err != nil {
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
		f.columns, err = csv.NewReader(io.NewSectionReader(f, 0, length)).Read()
		f.writer = table.Continue(io.MultiWriter(f.File, &f.sum), len(f.columns))
	}
	_, readErr := io.CopyN(&f.sum, f.File, length) // which also moves to where the next row goes
	return errors.Join(err, readErr, f.Truncate(length))
}

func (f *seriesFile) begin(columns ...string) {
	f.columns, f.writer = columns, table.NewWriter(io.MultiWriter(f.File, &f.sum), columns)
}

// Add writes the rows of one step. Of the means that are observed, those that have no value get an empty cell.
func (s *Series) Add(
	step int64, t float64, observed []model.Mean, means observe.Records, histogram map[int]int64,
) error {
	if s.moments.writer == nil {
		s.moments.begin(append([]string{"step", "t"}, namesOf(observed)...)...)
		s.histograms.begin("step", "low", "high", "count")
	}
	values := []any{step, t}
	for _, name := range s.moments.columns[len(values):] {
		if means.Has(name) {
			values = append(values, means.Value(name))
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

// Sync puts the rows so far on the disk, and returns their checksums.
func (s *Series) Sync() (sums SeriesSums, err error) {
	for i, file := range s.files() {
		if file.writer == nil {
			continue
		}
		if err := errors.Join(file.writer.Flush(), file.Sync()); err != nil {
			return sums, err
		}
		sums[i] = file.sum
	}
	return sums, nil
}

// Close closes the files. Rows since the last Sync may be lost.
func (s *Series) Close() {
	for _, file := range s.files() {
		file.Close()
	}
}
