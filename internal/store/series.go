package store

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/meanfield/meanfield/pkg/particles"
)

var seriesFiles = [2]struct{ name, header string }{
	{"moments.csv", "step,t,mean_norm,mean_norm2,mean_a,mean_b,mean_w1\n"},
	{"histograms.csv", "step,low,high,count\n"},
}

// SeriesMark is how long the files of a Series were at a checkpoint.
type SeriesMark [len(seriesFiles)]int64

func (m SeriesMark) check(dir string) error {
	for i, length := range m {
		path := filepath.Join(dir, seriesFiles[i].name)
		if info, err := os.Stat(path); length > 0 && (err != nil || info.Size() < length) {
			return fmt.Errorf("%s has lost rows", path)
		}
	}
	return nil
}

// Series streams what observe.every gathers to moments.csv and histograms.csv.
type Series struct {
	files   [len(seriesFiles)]*os.File
	writers [len(seriesFiles)]*bufio.Writer
	edges   map[int]string // each bin's cells, formatted once
}

// OpenSeries goes on from a mark, or from nothing with the zero mark. Later rows are cut off.
func OpenSeries(dir string, from SeriesMark) (*Series, error) {
	s := &Series{edges: map[int]string{}}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	for i, spec := range seriesFiles {
		file, err := os.OpenFile(filepath.Join(dir, spec.name), os.O_WRONLY|os.O_CREATE, 0o666)
		if err == nil {
			s.files[i], s.writers[i] = file, bufio.NewWriterSize(file, 1<<16)
			_, err = file.Seek(from[i], io.SeekStart)
			err = errors.Join(err, file.Truncate(from[i]))
		}
		if err == nil && from[i] == 0 {
			_, err = s.writers[i].WriteString(spec.header)
		}
		if err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Add writes the rows of one step.
func (s *Series) Add(step int64, t float64, moments Moments, histogram map[int]int64) error {
	line := strconv.AppendInt(s.writers[0].AvailableBuffer(), step, 10)
	for _, value := range []float64{t, moments.Norm, moments.Norm2, moments.A, moments.B, moments.W1} {
		line = append(append(line, ','), number(value)...)
	}
	if _, err := s.writers[0].Write(append(line, '\n')); err != nil {
		return err
	}
	lines := s.writers[1].AvailableBuffer()
	for _, bin := range slices.Sorted(maps.Keys(histogram)) {
		if s.edges[bin] == "" {
			s.edges[bin] = "," + number(particles.BinEdge(bin)) + "," + number(particles.BinEdge(bin+1)) + ","
		}
		lines = append(strconv.AppendInt(lines, step, 10), s.edges[bin]...)
		lines = append(strconv.AppendInt(lines, histogram[bin], 10), '\n')
	}
	_, err := s.writers[1].Write(lines)
	return err
}

// Sync puts the rows so far on the disk, and marks their end.
func (s *Series) Sync() (mark SeriesMark, err error) {
	for i, file := range s.files {
		if err = errors.Join(s.writers[i].Flush(), file.Sync()); err != nil {
			return mark, err
		}
		if mark[i], err = file.Seek(0, io.SeekCurrent); err != nil {
			return mark, err
		}
	}
	return mark, nil
}

// Close closes the files. Rows since the last Sync may be lost.
func (s *Series) Close() {
	for _, file := range s.files {
		file.Close()
	}
}
