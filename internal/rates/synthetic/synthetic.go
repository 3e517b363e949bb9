// Package synthetic makes up results with known rates, for tests of what is fitted and drawn from them.
package synthetic

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/model"
)

// The coupling at t = 1 has mean square A/N + B·ε, and at other times grows as e^{Growth·t} times the bound's shape.
// The function distance is half of it.
const (
	A      = 1.0
	B      = 40.0
	Growth = 0.7
)

// Axis sweeps a key over numbers.
func Axis(key string, numbers ...float64) store.Axis {
	axis := store.Axis{Key: key}
	for _, x := range numbers {
		text := strconv.FormatFloat(x, 'g', -1, 64)
		axis.Values = append(axis.Values, store.Value{Text: text, Number: x, Numeric: true})
	}
	return axis
}

// Following makes an axis move together with the one before it.
func Following(axis store.Axis) store.Axis {
	axis.Follows = true
	return axis
}

// AddMean gives every limit the mean t, and every run that mean plus a gap.
func AddMean(results *store.Results, key string, gap func(*store.Run) float64) *store.Results {
	for _, limit := range results.Limits {
		for _, state := range limit.States {
			state.Records[key] = observe.Record{Value: state.T}
		}
	}
	for i := range results.Runs {
		run := &results.Runs[i]
		off := gap(run)
		for _, o := range run.Observations {
			o.Records[key] = observe.Record{Value: o.T + off}
		}
	}
	return results
}

// SetValue changes the value of a record, and keeps its errors.
func SetValue(records observe.Records, name string, value float64) {
	record := records[name]
	record.Value = value
	records[name] = record
}

// SetErrors changes the errors of some records, and keeps their values.
func SetErrors(records observe.Records, own, ofLimit float64, names ...string) {
	for _, name := range names {
		record := records[name]
		record.Error, record.LimitError = own, ofLimit
		records[name] = record
	}
}

// Seeds sweeps the seed from 1 to count.
func Seeds(count int) store.Axis {
	seeds := make([]float64, count)
	for i := range seeds {
		seeds[i] = float64(i + 1)
	}
	return Axis("seed", seeds...)
}

// Sweep is a finished sweep. Unless they are swept, N is 100 and ε is epsilon(N).
// A swept data.delta multiplies every distance.
func Sweep(epsilon func(n float64) float64, axes ...store.Axis) *store.Results {
	results := &store.Results{Kind: store.KindSweep, Axes: axes, Planned: 1, Limits: []*store.Limit{limit(5)}}
	for _, axis := range axes {
		if !axis.Follows {
			results.Planned *= len(axis.Values)
		}
	}
	for i := range results.Planned {
		values := store.Plan{Axes: axes}.ValuesAt(i)
		set := map[string]float64{"network.particles": 100, "data.delta": 1}
		for k, axis := range axes {
			set[axis.Key] = values[k].Number
		}
		if set["sgd.epsilon"] == 0 && epsilon != nil {
			set["sgd.epsilon"] = epsilon(set["network.particles"])
		}
		run := store.Run{Values: values, N: int(set["network.particles"]), Epsilon: set["sgd.epsilon"]}
		scatter := math.Exp(0.1 * rand.New(rand.NewPCG(1, uint64(i))).NormFloat64())
		finish(&run, results.Limits[0], set["data.delta"]*scatter)
		results.Runs = append(results.Runs, run)
	}
	return results
}

// Run is a finished single run, observed at so many times, with a plane for its reduced space.
func Run(times int) *store.Results {
	run, limit := store.Run{N: 200, Epsilon: 1e-4}, limit(times)
	finish(&run, limit, 1)
	random := rand.New(rand.NewPCG(2, 0))
	draw := func(n int, t float64) (x, y []float64, law *measure.Law) {
		for range n {
			x, y = append(x, 1+t+0.2*random.NormFloat64()), append(y, random.NormFloat64())
		}
		law, _ = measure.NewLaw(x, nil) // the values are finite
		return x, y, law
	}
	for i := 0; i < times; i += 1 + times/40 {
		o, state := &run.Observations[i], &limit.States[i]
		x, y, law := draw(run.N, o.T)
		o.Bars = []measure.Histogram{law.Bars(run.N)}
		for k := range x {
			o.Cloud = append(o.Cloud, [2]float64{x[k], y[k]})
		}
		x, y, law = draw(2000, o.T)
		grid := measure.NewGrid(x, y, nil)
		state.Densities, state.Grid = []measure.Histogram{law.Density()}, &grid
	}
	return &store.Results{
		Kind: store.KindRun, Version: "v1.2.3", Experiment: "seed = 1\n", Planned: 1,
		Runs: []store.Run{run}, Limits: []*store.Limit{limit},
	}
}

func limit(times int) *store.Limit {
	norm := observe.Coordinate{Key: "norm", Symbol: "‖w‖"}
	l := &store.Limit{
		Key: "limit", Solver: "reduced", Converged: true,
		Settings:    &store.Settings{Model: model.Model{Train: model.Groups{W: true}}},
		Coordinates: []observe.Coordinate{norm}, Plane: []observe.Coordinate{norm, {Key: "a", Symbol: "a"}},
	}
	for i := range times {
		t := float64(i) / float64(times-1)
		l.States = append(l.States, store.LimitState{T: t, Records: observe.Records{
			observe.Risk:       {Value: math.Exp(-t), Error: 1e-7},
			observe.StaticRisk: {Value: 0.3},
			"mean_norm":        {Value: 1 + t},
			"mean_a":           {Value: 1},
		}})
	}
	return l
}

func finish(run *store.Run, limit *store.Limit, scale float64) {
	n := float64(run.N)
	run.Key, run.LimitKey, run.Dim, run.Status = fmt.Sprint(run.Values), limit.Key, 8, store.Finished
	run.Settings = limit.Settings
	steps := math.Round(1 / cmp.Or(run.Epsilon, 1e-6))
	run.Summary = store.Summary{Steps: int64(steps), Kernel: "avx2"}
	for _, state := range limit.States {
		t, floor := state.T, 1/math.Sqrt(n)
		d := scale * math.Sqrt(A/n+B*run.Epsilon) * math.Exp(Growth*(t-1)) *
			measure.BoundShape(n, run.Epsilon, t) / measure.BoundShape(n, run.Epsilon, 1)
		gap, w := 0.01*math.Log(scale), math.Hypot(d, floor)
		risk, records := state.Records[observe.Risk], maps.Clone(state.Records)
		maps.Copy(records, observe.Records{
			observe.Risk:             {Value: risk.Value + gap, Error: 0.01},
			observe.LimitRisk:        risk,
			observe.RiskGap:          {Value: gap, Error: 0.01, LimitError: risk.Error},
			observe.FunctionDistance: {Value: d / 2, Error: d / 40},
			"wasserstein1_norm":      {Value: w / 2, Floor: new(floor / 2)},
			observe.NormW2:           {Value: w, Floor: &floor},
			observe.SlicedW2:         {Value: w, Floor: &floor},
			observe.Coupling:         {Value: d},
			observe.CouplingMax:      {Value: 3 * d},
		})
		o := store.Observation{Step: int64(t * steps), T: t, Records: records, Traced: run.N}
		run.Observations = append(run.Observations, o)
	}
}
