package migrate

import (
	"bufio"
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/npy"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
)

// Formats 1 and 2 stored no checksums of their files. A file that passes a weaker test is taken to be as it was
// written, and gets the checksum that it has now.

// damaged is a checksum that no file has.
var damaged = store.Checksum{Bytes: math.MaxInt64}

// checksum is that of a file's first bytes, or damaged if the file is not sound.
func checksum(path string, length int64, sound bool) store.Checksum {
	if !sound {
		return damaged
	}
	sum, err := store.ChecksumOf(path, length)
	if err != nil {
		return damaged
	}
	return sum
}

// format1Outputs stands in for the list that a manifest of format 1 lacks.
var format1Outputs = map[store.Kind][]string{
	store.KindRun:   {"experiment.toml", "report.html", "figures", "summary.json", "trajectory.csv"},
	store.KindSweep: {"experiment.toml", "report.html", "summary.json", "sweep.csv", "rates.json"},
	store.KindLimit: {"experiment.toml", "report.html", "figures", "limit.csv"},
}

// Outputs tests the tables and figures by their endings.
func (converter) Outputs(dir string, manifest []byte) map[string]store.Checksum {
	var old struct {
		Format   int
		Complete bool
		Kind     store.Kind
		Outputs  []string
	}
	_ = json.Unmarshal(manifest, &old) // package store has read it
	if old.Format == 1 && old.Complete {
		old.Outputs = format1Outputs[old.Kind]
	}
	sums := map[string]store.Checksum{}
	for _, name := range old.Outputs {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			sums[name] = checksum(path, store.WholeFile, endsRight(path))
		}
	}
	return sums
}

// endings holds the last bytes that the releases gave each kind of file.
var endings = map[string]string{
	".csv": "\n", ".toml": "\n", ".json": "\n}\n", ".html": "</html>\n", ".svg": "</svg>\n", ".pdf": "%%EOF\n",
}

// endsRight is false if a file is gone or was cut short, unless it is a text that was cut at the end of a line.
func endsRight(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	want := endings[filepath.Ext(path)]
	found := make([]byte, len(want))
	if _, err := file.Seek(-int64(len(want)), io.SeekEnd); err == nil {
		_, _ = io.ReadFull(file, found) // what cannot be read does not match
	}
	return string(found) == want
}

// AddParticleChecksums gives a run the checksums that it lacks of its particles and snapshots. A file gets one only if
// it has the means that were observed.
func AddParticleChecksums(run *store.Run, dir string) {
	paths := store.Snapshots(dir)
	if run.Status == store.Finished && paths[run.Summary.Steps] == "" {
		paths[run.Summary.Steps] = filepath.Join(dir, store.ParticlesName)
	}
	for _, o := range run.Observations {
		_, known := run.ParticleSums[o.Step]
		if path := paths[o.Step]; path != "" && !known && hasMeans(path, run, o) {
			run.NoteParticles(o.Step, checksum(path, store.WholeFile, true))
		}
	}
}

// meansAgreeTo is far above the rounding of a mean.
const meansAgreeTo = 1e-8

// hasMeans reports whether the particles in a file have the means of an observation. It notices changed values and
// columns that were sorted one by one, but not whole rows in another order.
func hasMeans(path string, run *store.Run, o store.Observation) bool {
	layout := model.NewLayout(1, run.Dim)
	var sumA, sumB, sumW1, sumNorm, sumNorm2 float64
	for rows, err := range npy.Read(path, run.N, layout.Width(), model.ChunkRows(layout.Width())) {
		if err != nil {
			return false
		}
		for row := range slices.Chunk(rows, layout.Width()) {
			a, b, w := layout.Split(row)
			squared := floats.Dot(w, w)
			sumA, sumB, sumW1 = sumA+a[0], sumB+b[0], sumW1+w[0]
			sumNorm, sumNorm2 = sumNorm+math.Sqrt(squared), sumNorm2+squared
		}
	}
	for name, sum := range map[string]float64{
		"mean_a": sumA, "mean_b": sumB, "mean_w1": sumW1, "mean_norm": sumNorm, "mean_norm2": sumNorm2,
	} {
		observed := o.Records.Value(name)
		if !(math.Abs(sum/float64(run.N)-observed) <= meansAgreeTo*max(math.Abs(observed), 1)) {
			return false
		}
	}
	return true
}

// addSeriesChecksums gives a run the checksums of moments.csv and histograms.csv up to its step, if it lacks them.
// A file is sound if it has the rows of the last step at which they were gathered.
func addSeriesChecksums(run *store.Run, dir string, every int64) {
	if every == 0 || run.SeriesSums != (store.SeriesSums{}) {
		return
	}
	for i, name := range store.SeriesNames() {
		path := filepath.Join(dir, name)
		length := endOfStep(path, run.Summary.Steps/every*every)
		run.SeriesSums[i] = checksum(path, length, length > 0)
	}
}

// endOfStep returns the offset at which the rows of a step end, or 0 if the file has none.
func endOfStep(path string, step int64) (end int64) {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	prefix, lines := strconv.FormatInt(step, 10)+",", bufio.NewReader(file)
	for read := int64(0); ; {
		line, err := lines.ReadString('\n')
		read += int64(len(line))
		if err == nil && strings.HasPrefix(line, prefix) {
			end = read
		} else if err != nil || end > 0 {
			return end
		}
	}
}
