package experiment

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestFewerSamplesAreTheFirstRowsOfMore(t *testing.T) {
	e := parse(t, small, "sweep.data.samples=[1, 77, 30000]", "data.noise=0.5", "sgd.batch=full")
	checkRepeats(t, e)
	all := e.Runs[2].Model.Data.Table
	for i, n := range []int{1, 77, 30000} {
		m := e.Runs[i].Model
		if !slices.Equal(m.Data.Table.X, all.X[:3*n]) || !slices.Equal(m.Data.Table.Y, all.Y[:n]) {
			t.Errorf("%d rows are not the first of all", n)
		}
		if m.Batch != n || !m.Data.Cyclic {
			t.Errorf("a full batch of %d rows has %d samples, and cyclic = %t", n, m.Batch, m.Data.Cyclic)
		}
	}
	noise := 0.0
	for i, y := range all.Y {
		noise += (y - all.X[3*i]) * (y - all.X[3*i]) / float64(len(all.Y))
	}
	if noise < 0.24 || noise > 0.26 {
		t.Errorf("the labels' noise has the variance %g, want 0.25", noise)
	}
}

func TestTheSeedOfTheDrawnRows(t *testing.T) {
	rowsOf := func(set string) []float64 {
		return parse(t, small, append(strings.Fields(set), "data.samples=5")...).Runs[0].Model.Data.Table.X
	}
	for set, same := range map[string]bool{
		"seed=1": false, "data.seed=7": true, "data.rows_seed=7 data.seed=2": true, "seed=7 init.seed=3": true,
		"seed=7 data.seed=2": false, "seed=7 data.seed=2 data.rows_seed=seed": true,
	} {
		if slices.Equal(rowsOf(set), rowsOf("seed=7")) != same {
			t.Errorf("%s should give the rows of seed 7: %t", set, same)
		}
	}
}

func TestFullBatchesShareADiscreteLimitAmongSeeds(t *testing.T) {
	_, rest, _ := strings.Cut(small, `target = "x1"`)
	file := `data = { kind = "file", path = "example:teacher.csv", holdout = 0.6 }` + rest
	for _, text := range []string{file, strings.Replace(small, "dim = 3", "dim = 3\nsamples = 100", 1)} {
		e := parse(t, text, "sgd.batch=full", "limit.discrete=true", "data.rows_seed=1", "sweep.seed=[1, 2]")
		if keys := e.LimitKeys(); keys[0] != keys[1] || e.Runs[0].Model.Batch != 100 {
			t.Errorf("the limits are %v, and the batch is %d", keys, e.Runs[0].Model.Batch)
		}
		checkRepeats(t, e)
	}
}

func TestASweepOfFullBatchesWithTheFlowRepeats(t *testing.T) {
	for _, limit := range []string{"observe.limit=true", "observe.limit=false"} {
		checkRepeats(t, parse(t, small, "data.samples=9", "sgd.batch=full", "sweep.sgd.epsilon=[0.1, 0]", limit))
	}
}

func TestFaultsOfAFiniteSample(t *testing.T) {
	for set, want := range map[string]string{
		"data.samples=0":                            "data.samples: must be a whole number from 1 to 10000000",
		"data.samples=1e6 data.dim=999":             "data.samples: must be a whole number from 1 to 500000,",
		"sgd.batch=full":                            "sgd.batch: is \"full\", which needs a table; give data.samples",
		"data.samples=9 sgd.batch=all":              `sgd.batch: must be a whole number from 1 to 65536, or "full"`,
		"data.rows_seed=2":                          "data.rows_seed: has no effect on fresh samples",
		"data.samples=9 data.holdout=0.5":           "data.holdout: has no effect",
		"data.samples=1e6 data.target=sqrt(4.2-x1)": "data.samples: drew an x for which data.target gives NaN",
	} {
		_, err := Parse("e.toml", []byte(small), strings.Fields(set))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v, want %s", set, err, want)
		}
	}
	e := parse(t, small, "data.samples=9", "sgd.batch=full", "data.rows_seed=1", "sweep.data.seed=[1, 2]")
	if err := e.CheckSweptSeed(t.TempDir()); !strings.Contains(fmt.Sprint(err), `"full" draws no samples`) {
		t.Errorf("a seed that decides nothing gives %v", err)
	}
}
