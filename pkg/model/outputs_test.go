package model_test

import (
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// threeClasses is the small model on a table.
func threeClasses(loss model.Loss) *model.Model {
	m := small()
	m.Loss, m.Data = loss, samples.Law{Kind: samples.File, Dim: 3, Outputs: 3, Classes: true, Table: &samples.Table{
		X: []float64{1, -0.5, 2, 0.3, 0.7, -1, -2, 0.1, 0.4, 0.9, 1.5, -0.2},
		Y: []float64{1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 1},
	}}
	return m
}

func TestMeansReadEachOutput(t *testing.T) {
	m := threeClasses(model.Square)
	m.ParticleMeans = []model.Mean{{Formula: "a1*a3 + b*w3"}}
	m.DataMeans = []model.Mean{{Formula: "100*y2 + 10*prediction3 + x1"}}
	var got []float64
	for _, f := range must(m.CompileMeans()) {
		got = append(got, f.At(m.Layout().MeanVariables(nil, []float64{2, 3, 7, -1, 3, 0, 4})))
	}
	y, prediction, x := m.DataVariables()
	variables := make([]float64, x.To)
	y.Of(variables)[1], prediction.Of(variables)[2], x.Of(variables)[0] = 1, 2, 3
	got = append(got, must(m.CompileDataMeans())[0].At(variables))
	if want := []float64{5, 25, 4, -1, 3, 10, 123}; !slices.Equal(got, want) {
		t.Errorf("the means read %v, want %v", got, want)
	}
}

func TestEachEntryOfAStartsByItselfAndTheMirrorNegatesAll(t *testing.T) {
	m := threeClasses(model.CrossEntropy)
	m.N = 4000
	var first, last []float64
	for row := range slices.Chunk(m.StartRows(model.Span{To: m.N}), m.Width()) {
		first, last = append(first, row[0]), append(last, row[2])
	}
	if shared, own := stat.Covariance(first, last, nil), stat.Variance(last, nil); shared*shared > 0.003 || own < 0.9 {
		t.Errorf("a1 and a3 have the covariance %v, and a3 the variance %v", shared, own)
	}
	m.Init.Mirror = true
	if got := must(model.NewNetwork(m)).Predictions(m.Data.Table.X); !slices.Equal(got, make([]float64, 12)) {
		t.Errorf("a mirrored start predicts %v", got)
	}
}

func TestOutputsThatCannotBeTrainedAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(m *model.Model){
		"logistic loss needs one output":    func(m *model.Model) { m.Loss = model.Logistic },
		"needs a table of classes":          func(m *model.Model) { m.Data.Classes = false },
		"row 2 are not those of a class":    func(m *model.Model) { m.Data.Table.Y[3] = 1 },
		"3 features and 4 labels":           func(m *model.Model) { m.Data.Outputs = 4 },
		"257 outputs; the limit is 256":     func(m *model.Model) { m.Data.Outputs = 257 },
		"at least two":                      func(m *model.Model) { m.Data.Outputs = 1 },
		"only a table":                      func(m *model.Model) { m.Data.Kind = samples.TwoGaussians },
		"may use y1 to y3, prediction1 to ": func(m *model.Model) { m.DataMeans = []model.Mean{{Formula: "y"}} },
		"may use norm, norm2, a, a1 to a3":  func(m *model.Model) { m.ParticleMeans = []model.Mean{{Formula: "a4"}} },
	} {
		m := threeClasses(model.CrossEntropy)
		spoil(m)
		if err := m.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
