package migrate

import (
	"reflect"
	"testing"

	"github.com/meanfield/meanfield/internal/observe"
)

func convertRecords(t *testing.T, run, limit string) (ofRun, ofLimit observe.Records) {
	records, err := converter{}.Records([][]byte{[]byte(run), []byte(limit)})
	if err != nil {
		t.Fatal(err)
	}
	return records[0].Run.Observations[0].Records, records[1].Limit.States[0].Records
}

func expectRecords(t *testing.T, got, want observe.Records) {
	t.Helper()
	for name, record := range want {
		if !reflect.DeepEqual(got.Get(name), record) {
			t.Errorf("%s is %+v, want %+v", name, got.Get(name), record)
		}
	}
}

func TestRecordsOfFormat1(t *testing.T) {
	ofRun, ofLimit := convertRecords(t,
		`{"run":{"limit_key":"k","observations":[{"risk":3,"risk_se":0.5,"mean_norm":4,"mean_b":-1,"comparison":{
			"risk_gap":1,"distances":[{"w1":1,"w2":2,"w1_floor":0.25,"w2_floor":0.5}],
			"coupling":{"mean":5,"max":6}}}]}}`,
		`{"limit":{"key":"k","coordinates":[{"key":"norm"}],"least_risk":0.125,
			"states":[{"risk":2,"risk_error":0.1,"mean_norm":9,"mean_error":7,"norm_error":8}]}}`)
	expectRecords(t, ofRun, observe.Records{
		"risk": {Value: 3, Error: 0.5}, "mean_norm": {Value: 4}, "mean_b": {Value: -1},
		"limit_risk":        {Value: 2, Error: 0.1},
		"risk_gap":          {Value: 1, Error: 0.5, LimitError: 0.1},
		"coupling":          {Value: 5, LimitError: 7},
		"wasserstein1_norm": {Value: 1, LimitError: 4, Floor: new(0.25)},
		"wasserstein2_norm": {Value: 2, LimitError: 8, Floor: new(0.5)},
		"static_risk":       {Value: 0.125},
	})
	expectRecords(t, ofLimit, observe.Records{
		"risk": {Value: 2, Error: 0.1}, "mean_norm": {Value: 9, Error: 7}, "static_risk": {Value: 0.125},
	})
}

func TestRecordsOfFormat2(t *testing.T) {
	ofRun, ofLimit := convertRecords(t,
		`{"Format":2,"Run":{"limit_key":"k","observations":[{"risk":3,"means":{"own":4},"mean_se":{"own":0.5},
			"comparison":{"limit_risk":2.5,"risk_gap":0.5,"risk_gap_se":0,"function":{"value":6,"se":0.25},
			"distances":[{"w2":1},{"w2":2,"resolution":3}],"terms":{"noise":1,"time_step":2,"particles":3}}}]}}`,
		`{"limit":{"key":"k","own":true,"coordinates":[{"key":"norm"},{"key":"a"}],"states":[{"risk":2,
			"means":{"own":5},"mean_errors":{"own":0.1},"mean_error":7,"prediction_error":8,"tracer_error":9}]}}`)
	expectRecords(t, ofRun, observe.Records{
		"own": {Value: 4, Error: 0.5}, "limit_risk": {Value: 2.5}, "risk_gap": {Value: 0.5},
		"function_distance":  {Value: 6, Error: 0.25, LimitError: 8},
		"wasserstein2_a":     {Value: 2, LimitError: 3},
		"coupling_time_step": {Value: 2},
		"coupling_particles": {Value: 3, LimitError: 9},
	})
	expectRecords(t, ofLimit, observe.Records{"own": {Value: 5, Unchecked: true}})
	if ofRun.Has("mean_norm") {
		t.Error("a mean was made up")
	}
}
