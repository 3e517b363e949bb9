package wire

import (
	"encoding/json"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
)

func TestAWorkerGetsTheCoordinatorsBlocks(t *testing.T) {
	m := enginetest.Teacher(100_000, 10, model.Tanh)
	var received model.Model
	if err := json.Unmarshal(enginetest.Must(EncodeModel(m)), &received); err != nil {
		t.Fatal(err)
	}
	received.N, received.Data.Dim = 10, 1000 // for which the costs favour other blocks
	if got, want := layout.Of(&received).ChosenBlocks(), layout.Of(m).ChosenBlocks(); got != want {
		t.Errorf("the worker has %+v, and the coordinator %+v", got, want)
	}
}
