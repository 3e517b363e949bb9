package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/pkg/model"
)

func TestColumnsKeepTheirOrder(t *testing.T) {
	limit := &Limit{Coordinates: []observe.Coordinate{{Key: "norm"}, {Key: "a"}}}
	o := &Observation{Records: observe.Records{"overlap": {}}}
	for _, q := range observe.All(limit.Coordinates) {
		o.Records[q.Name] = observe.Record{Floor: new(0.0)}
	}
	columns := firstColumns()
	for _, c := range observationRow(o, limit) {
		if !slices.Contains(columns, c.column) {
			columns = append(columns, c.column)
		}
	}
	const released = "step t risk risk_se mean_norm mean_norm2 mean_a mean_b mean_w1 coupling wasserstein1_norm " +
		"wasserstein2_norm accuracy overlap test_accuracy test_risk coupling_max coupling_noise coupling_time_step " +
		"coupling_particles limit_risk risk_gap risk_gap_se function_distance function_distance_se static_risk " +
		"floor1_norm floor2_norm wasserstein1_a wasserstein2_a floor1_a floor2_a sliced_wasserstein2 sliced_floor2"
	// Quantities that were added since may stand in between.
	want := strings.Fields(released)
	got := slices.DeleteFunc(columns, func(column string) bool { return !slices.Contains(want, column) })
	if !slices.Equal(got, want) {
		t.Errorf("the columns are %v", got)
	}
}

func TestNoUsersMeanCanTakeAColumn(t *testing.T) {
	limit, records := &Limit{Coordinates: []observe.Coordinate{{Key: "w1"}}}, observe.Records{}
	for _, q := range observe.All(limit.Coordinates) {
		records[q.Name] = observe.Record{Floor: new(0.0)}
	}
	ofRun, ofLimit := observationRow(&Observation{Records: records}, limit), limitRow(LimitState{Records: records}, nil)
	sweep := &Results{Kind: KindSweep}
	for _, cells := range []row{ofRun, ofLimit, sweep.runCells(&Run{Status: Diverged})} {
		for _, c := range cells {
			// The column of an error gives way to a mean of its name.
			if !IsColumn(c.column) && !IsColumn(strings.TrimSuffix(c.column, "_error")) {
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
	for step, means := range []observe.Records{
		{"mean_a": {Value: 1}},
		{"mean_norm": {Value: 5}, "mean_a": {Value: 3}, "own": {Value: 4}},
	} {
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

func TestEachValueOfALimitHasItsError(t *testing.T) {
	records := observe.Records{
		"risk": {Value: 1, Error: 2}, "mean_a": {Value: 3, Error: 4}, "old": {Value: 5, Unchecked: true},
		"x": {Value: 6, Error: 7}, "x_error": {Value: 8, Error: 9},
	}
	got := map[string]any{}
	for _, c := range limitRow(LimitState{Records: records}, map[string]bool{"x_error": true}) {
		got[c.column] = c.value
	}
	for column, want := range map[string]any{
		"risk_error": 2.0, "mean_a_error": 4.0, "mean_error": 4.0, "old": 5.0, "old_error": nil,
		"x_error": 8.0, "x_error_": 7.0, "x_error_error": 9.0,
	} {
		if value, found := got[column]; !found || value != want {
			t.Errorf("%s is %v, want %v", column, value, want)
		}
	}
}
