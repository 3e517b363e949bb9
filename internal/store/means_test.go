package store

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/meanfield/meanfield/pkg/model"
)

func TestMeansOfFormat1AreReadByName(t *testing.T) {
	const record = `{"t":1,"risk":2,"mean_norm":3,"mean_norm2":9,"mean_a":0,"mean_b":-1,"mean_w1":0.5,"mean_error":7}`
	want := Means{"mean_norm": 3, "mean_norm2": 9, "mean_a": 0, "mean_b": -1, "mean_w1": 0.5}
	var o Observation
	var s LimitState
	for _, into := range []any{&o, &s} {
		if err := json.Unmarshal([]byte(record), into); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(o.Means, want) || !reflect.DeepEqual(s.Means, want) || o.Risk != 2 || s.MeanError != 7 {
		t.Errorf("got %+v and %+v", o, s)
	}
}

func TestNoUsersMeanCanTakeAColumn(t *testing.T) {
	limit := &Limit{States: []LimitState{{}}, Coordinates: []Coordinate{{Key: "w1"}}, LeastRisk: new(0.0)}
	run := &Run{Status: Diverged, Observations: []Observation{{Comparison: &Comparison{
		RiskGapSE: new(0.0), Function: &Estimate{}, Distances: []Distance{{}},
		Sliced: &Sliced{}, Coupling: &Coupling{}, Terms: &Terms{},
	}}}}
	sweep := &Results{Kind: KindSweep}
	for _, cells := range []row{observationRow(run, 0, limit), limitRow(limit, LimitState{}), sweep.runCells(run)} {
		for _, c := range cells {
			if !IsColumn(c.column) {
				t.Errorf("%s is not known as a column", c.column)
			}
		}
	}
	if IsColumn("overlap") {
		t.Error("overlap is no column")
	}
}

func TestAResumedSeriesKeepsItsColumns(t *testing.T) {
	dir := t.TempDir()
	var sums SeriesSums
	observed := []model.Mean{{Name: "mean_norm"}, {Name: "mean_a"}, {Name: "own"}}
	for step, means := range []Means{{"mean_a": 1}, {"mean_norm": 5, "mean_a": 3, "own": 4}} {
		series, err := OpenSeries(dir, sums)
		if err == nil {
			err = series.Add(int64(step), 0.5, observed[1-step:], means, map[int]int64{0: 1})
		}
		if err == nil {
			sums, err = series.Sync()
			series.Close()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	check(t, sums[0].Check(filepath.Join(dir, "moments.csv")))
	text, err := os.ReadFile(filepath.Join(dir, "moments.csv"))
	if string(text) != "step,t,mean_a,own\n0,0.5,1,\n1,0.5,3,4\n" {
		t.Errorf("got %q, %v", text, err)
	}
}
