package experiment

import (
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/table"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file reads data.samples, which replaces a data law by a table of rows that are drawn from it.

// A drawn table has at most maxSamples rows, and as many values as a file may have.
const maxSamples = 10_000_000

// drawing says which rows of a law are wanted.
type drawing struct {
	law  samples.Law
	rows int
	seed uint64
}

// finiteSample draws the training rows, if the experiment asks for them. The seed is that of the samples.
func (r *reader) finiteSample(run *Run, seed uint64) {
	law := run.Model.Data
	if !r.has("data.samples") {
		for _, key := range []string{"data.order", "data.rows_seed"} {
			if r.has(key) && !r.settings["data.kind"].override {
				r.failf(key, "has no effect on fresh samples of a data law; give data.samples, or remove it")
			}
		}
		return
	}
	rows := int(r.count("data.samples", 1, min(maxSamples, table.MaxValues/int64(law.Dim+1))))
	if r.has("data.rows_seed") {
		seed = r.ownSeed("data.rows_seed", run.Model.Seed)
	}
	drawn := samples.Law{Kind: samples.File, Dim: law.Dim, Cyclic: r.cyclic()}
	if r.err != nil {
		return
	}
	var err error
	drawn.Table, err = r.inputs.draw(drawing{law, rows, seed})
	if !r.check("data.samples", err) {
		return
	}
	run.Test, err = r.inputs.draw(testRowsOf(law, rows))
	r.check("data.samples", err)
	run.Model.Data, run.DrawnFrom = drawn, &law
}

// testRowsOf chooses the rows that stand for the law in the limit's solver, where they give the error and the variance
// of the test risk, but not its value. The variance comes out too large unless they far outnumber the training rows.
func testRowsOf(law samples.Law, trainingRows int) drawing {
	const (
		usual, perTrainingRow = 4096, 8
		fewest, mostValues    = 256, 1 << 22
		seed                  = math.MaxUint64 // which no experiment can have
	)
	rows := fewest // a power of two, so that the runs of a sweep share a few such tables
	for rows < max(usual, perTrainingRow*trainingRows) && 2*rows*law.Dim <= mostValues {
		rows *= 2
	}
	law.Noise = 0 // it only adds a constant to the risk
	return drawing{law, rows, seed}
}

func (in *inputs) draw(d drawing) (*samples.Table, error) {
	return in.drawn.get(d, func() (*samples.Table, error) {
		if err := in.reserve(d.rows * (d.law.Dim + 1)); err != nil {
			return nil, err
		}
		rows, err := d.law.Draw(d.rows, d.seed)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(rows.Y, outOfRange); i >= 0 {
			return nil, fmt.Errorf("drew an x for which data.target gives %g; it must be within ±1e15", rows.Y[i])
		}
		return rows, nil
	})
}
