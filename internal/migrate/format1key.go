package migrate

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/meanfield/meanfield/internal/canonical"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// The structs of format 1, which must not change. Even their names stand in the key of a limit.
type (
	format1Data struct {
		Kind        samples.Kind
		Dim         int
		Delta       float64
		Informative int
		Target      string
		Noise       float64
		Table       *samples.Table
		Cyclic      bool
	}
	format1Activation struct {
		Kind         model.ActivationKind
		Knots        [][2]float64
		Coefficients []float64
	}
	format1Groups struct{ A, B, W bool }
	format1Law    struct {
		Kind        model.LawKind
		Mean, Scale float64
	}
	format1Init struct {
		A, B, W format1Law
		Rows    []float64
	}
	format1Model struct {
		Seed               uint64
		N                  int
		Data               format1Data
		Activation         format1Activation
		Train              format1Groups
		Init               format1Init
		Epsilon            float64
		Schedule           string
		Batch              int
		Decay, Temperature float64
		Steps              int64
		Stops              []int64
		Every              int64
	}
	format1Observe struct {
		Steps, Snapshots []int64
		RiskSamples      int
		Particles, Limit bool
		Tracers          int
		Terms            bool
	}
	format1Options struct {
		Tolerance, Effort, Resolution float64
		Threads                       int
	}
)

// format1Key is the key of a run in format 1, or in a folder of limits that of its limit.
func format1Key(run *experiment.Run, kind store.Kind, digests *canonical.Memo) string {
	m, data, o := &run.Model, run.Model.Data, &run.Observe
	old := format1Model{
		m.Seed, m.N,
		format1Data{data.Kind, data.Dim, data.Delta, data.Informative, data.Target, data.Noise, nil, data.Cyclic},
		format1Activation{m.Activation.Kind, m.Activation.Knots, m.Activation.Coefficients},
		format1Groups(m.Train), format1Init{format1Law(m.Init.A), format1Law(m.Init.B), format1Law(m.Init.W), nil},
		m.Epsilon, m.Schedule, m.Batch, m.Decay, m.Temperature, m.Steps, m.Stops, m.Every,
	}
	var table [][]float64
	if data.Table != nil {
		table = [][]float64{data.Table.X, data.Table.Y}
	}
	if kind == store.KindLimit {
		return format1LimitKey(old, run.Limit, append([][]float64{run.Times(), m.Init.Rows}, table...))
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(struct { // only numbers that were refused already can fail
		Key     string
		Model   format1Model
		Observe format1Observe
		Limit   format1Options
		Trial   bool
	}{
		"", old, format1Observe{o.Steps, o.Snapshots, o.RiskSamples, o.Particles, o.Limit, o.Tracers, o.Terms},
		format1Options{Tolerance: run.Limit.Tolerance, Effort: run.Limit.Effort}, run.Trial,
	})
	for _, array := range append(table, m.Init.Rows) {
		hash.Write(digests.Numbers(array))
	}
	return fmt.Sprintf("r%x", hash.Sum(nil)[:8])
}

var format1Names = strings.NewReplacer("migrate.format1Data", "samples.Law", "migrate.format1", "particles.")

func format1LimitKey(m format1Model, o limit.Options, arrays [][]float64) string {
	m.Data.Cyclic = false
	hash := sha256.New()
	fmt.Fprint(hash, format1Names.Replace(fmt.Sprintf("%#v", []any{
		m.Data, m.Init, m.Activation, m.Train, cmp.Or(m.Schedule, "1"), m.Decay, m.Temperature,
		o.Tolerance, o.Effort, 0.0,
	})))
	for _, array := range arrays {
		fmt.Fprintln(hash, len(array))
		canonical.WriteNumbers(hash, array)
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
