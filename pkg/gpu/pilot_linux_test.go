//go:build !nogpu && (amd64 || gpu)

package gpu

import (
	"bytes"
	"math"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/engine/pilot"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// firstForecast tries the first block. It returns the pilot's sensitivity, predictions and responses for the second.
func firstForecast(t *testing.T, m *model.Model, open enginetest.Opener) [3][]float64 {
	var out particles.Outcome
	samples := layout.Of(m).BlockSamples()
	if err := open.All(t, m).Exchange(t.Context(), nil, nil, make([]float64, samples), &out); err != nil {
		t.Fatal(err)
	}
	var forecast pilot.Forecast
	forecast.Read(out.Feedback, layout.Of(m), samples)
	var responses []float64
	for k := range forecast.Predictions {
		responses = append(responses, forecast.Response(k)...)
	}
	return [3][]float64{{forecast.Sensitivity}, forecast.Predictions, responses}
}

func TestThePilotSeesWhatItDoesOnTheCPU(t *testing.T) {
	open := onGPU(t)
	for name, change := range map[string]func(m *model.Model){
		"plain":  func(m *model.Model) { m.Data.Dim = 3 },
		"batch":  func(m *model.Model) { m.Batch, m.OutputScale, m.Rates.B = 2, 3, 2 },
		"sphere": func(m *model.Model) { m.Sphere, m.Rates.A = 0.7, 3 },
		"gain":   func(m *model.Model) { m.Activation = model.Activation{Kind: model.Formula, Formula: "3*tanh(z)"} },
		"wide":   func(m *model.Model) { m.Data.Dim, m.Train = 130, model.Groups{W: true} },
	} {
		m := enginetest.Teacher(16_400, 20, model.Tanh)
		m.Epsilon, m.Init.A = 1e-3, model.Law{Kind: model.Normal, Mean: 1, Scale: 1}
		change(m)
		onGPU := firstForecast(t, m, open)
		for i, want := range firstForecast(t, m, onCPU) {
			got, size := onGPU[i], floats.Norm(want, math.Inf(1))
			if len(got) != len(want) || !(floats.Distance(got, want, math.Inf(1)) < 1e-5*size) {
				t.Errorf("%s: the GPU has %v, and the CPU %v", name, got, want)
			}
		}
	}
}

func TestAPilotSettlesBlocksInOneTryWhateverTheShards(t *testing.T) {
	const blocks = 30
	open, m := onGPU(t), enginetest.Teacher(16_400, 4, model.Tanh)
	block := layout.Of(m).BlockSteps()
	m.Steps = blocks * block
	windowing := particles.Progress{Link: particles.GPU, Window: int(block)}
	want, wantProgress := enginetest.Train(t, m, open.All(t, m), windowing)
	if wantProgress.Rounds > blocks*4/3 {
		t.Errorf("%d blocks took %d exchanges", blocks, wantProgress.Rounds)
	}
	e := enginetest.RelativeError(m, particles.DecodeRows(want), enginetest.PlainSGD(m))
	if !(e < enginetest.Tolerance) {
		t.Errorf("error %.2g of the distance moved", e)
	}
	got, progress := enginetest.Train(t, m, enginetest.Fleet(t, m, open, scant(open), open), windowing)
	if !bytes.Equal(got, want) || !reflect.DeepEqual(progress, wantProgress) {
		t.Error("three shards differ from one")
	}
}
