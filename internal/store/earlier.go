package store

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/model"
)

// This file makes up for the checksums that formats 1 and 2 lack.

// format1Outputs stands in for the list that a stamp of format 1 lacks.
var format1Outputs = map[Kind][]string{
	KindRun:   {ExperimentName, "report.html", "figures", summaryName, "trajectory.csv"},
	KindSweep: {ExperimentName, "report.html", summaryName, "sweep.csv", "rates.json"},
	KindLimit: {ExperimentName, "report.html", "figures", "limit.csv"},
}

// convertOutputs gives each output of an earlier format the zero Checksum.
func (s *stamp) convertOutputs() {
	if s.Format == 1 && s.Complete {
		s.Format2Outputs = format1Outputs[s.Kind]
	}
	if s.Outputs == nil {
		s.Outputs = map[string]Checksum{}
	}
	for _, name := range s.Format2Outputs {
		s.Outputs[name] = Checksum{}
	}
	s.Format2Outputs = nil
}

// endings holds the last bytes that the releases gave each kind of file.
var endings = map[string]string{
	".csv": "\n", ".toml": "\n", ".json": "\n}\n", ".html": "</html>\n", ".svg": "</svg>\n", ".pdf": "%%EOF\n",
}

// checkEnding fails if a file is gone or was cut short, unless it is a text that was cut at the end of a line.
func checkEnding(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	want := endings[filepath.Ext(path)]
	found := make([]byte, len(want))
	if _, err := file.Seek(-int64(len(want)), io.SeekEnd); err == nil {
		_, _ = io.ReadFull(file, found) // what cannot be read does not match
	}
	if string(found) != want {
		return changed(path)
	}
	return nil
}

// meansAgreeTo is far above the rounding of a mean.
const meansAgreeTo = 1e-8

// checkMeans fails unless the particles in a file have the means that were observed at a step. It notices changed
// values and columns that were sorted one by one, but not whole rows in another order.
func (r *Run) checkMeans(path string, step int64) error {
	width := r.Dim + model.ColumnW
	var a, b, w1, norm, norm2 float64
	for rows, err := range ReadParticles(path, r.N, width, model.ChunkRows(width)) {
		if err != nil {
			return err
		}
		for row := range slices.Chunk(rows, width) {
			squared := floats.Dot(row[model.ColumnW:], row[model.ColumnW:])
			a, b, w1 = a+row[model.ColumnA], b+row[model.ColumnB], w1+row[model.ColumnW]
			norm, norm2 = norm+math.Sqrt(squared), norm2+squared
		}
	}
	at := slices.IndexFunc(r.Observations, func(o Observation) bool { return o.Step == step })
	if at < 0 {
		return changed(path)
	}
	for name, sum := range (Means{"mean_a": a, "mean_b": b, "mean_w1": w1, "mean_norm": norm, "mean_norm2": norm2}) {
		observed := r.Observations[at].Means[name]
		if !(math.Abs(sum/float64(r.N)-observed) <= meansAgreeTo*max(math.Abs(observed), 1)) {
			return changed(path)
		}
	}
	return nil
}
