package descend

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// Cost times a fixed number of steps of GD and of SGD as the sum grows.
type Cost struct {
	Points     []int64 `json:"points" default:"10000,100000,1000000" help:"The sizes n."`
	Steps      int64   `json:"steps" default:"1000" help:"m, the steps timed."`
	BatchShare float64 `json:"batch_share" placeholder:"FRACTION" help:"Make SGD's batch this fraction of n, to break a hypothesis (default: one point)."`
	Seed       uint64  `json:"seed" default:"1" help:"Seed of all random numbers."`
}

// Help implements Study.
func (*Cost) Help() string { return example("cost --points 1e3,1e4,1e5") }

// Validate implements Study.
func (s *Cost) Validate() error {
	if len(s.Points) < 2 || len(s.Points) > 20 || slices.Max(s.Points)/10 < slices.Min(s.Points) {
		return errors.New("--points needs 2 to 20 sizes, the largest at least ten times the smallest")
	}
	largest := slices.Max(s.Points)
	return errors.Join(within("points", slices.Min(s.Points), 1, 1e8), within("points", largest, 1, 1e8),
		within("steps", s.Steps, 1, 1e8), within("batch-share", s.BatchShare, 0, 1),
		affordable("--points × --steps", largest, s.Steps))
}

// expense is what one method spent at each size.
type expense struct{ seconds, gradients []float64 }

// Measure implements Study.
func (s *Cost) Measure(ctx context.Context) (*Outcome, error) {
	o := newOutcome("cost", "The cost of GD and SGD", s, "points", "gd_seconds", "sgd_seconds", "gd_gradients",
		"sgd_gradients")
	o.setting = []string{fmt.Sprintf(
		"Each time is the best of several runs of m = %d steps of least squares on a line, on one core. A "+
			"step costs about 6n operations by GD and 10 by SGD. SGD slows a little once the points outgrow the "+
			"cache.",
		s.Steps),
		"For comparison, Lazzara (2024) reports these MATLAB times for m = 1000 and n = 10⁴, 10⁵ and 10⁶: " +
			"0.61, 6.0 and 61 s by GD, and about 2 ms each by SGD."}
	o.assume(s.BatchShare == 0, "SGD's batch grows with n")
	sizes := slices.Compact(slices.Sorted(slices.Values(s.Points)))
	times := figure.Table{Header: []string{"n", "GD, seconds", "SGD, seconds", "ratio"}}
	var full, single expense
	for i, n := range sizes {
		r := stream(s.Seed, i)
		data := newPoints(n, straight, 0.25, r)
		batch, err := sgd.NewBatch(data, max(1, int(s.BatchShare*float64(n))), sgd.Replacement, r)
		if err != nil {
			return nil, err
		}
		full.measure(ctx, data, data, s.Steps)
		single.measure(ctx, data, batch, s.Steps)
		slow, fast := full.seconds[i], single.seconds[i]
		o.record(n, slow, fast, int64(full.gradients[i]), int64(single.gradients[i]))
		times.Rows = append(times.Rows, []string{fmt.Sprint(n), figure.Number(slow), figure.Number(fast),
			figure.Number(slow / fast)})
	}
	x := reals(sizes)
	checkGrowth(o, "count of gradients", x, full.gradients, single.gradients)
	checkGrowth(o, "time", x, full.seconds, single.seconds)
	o.tables = []figure.Table{times}
	o.figures = []figure.Figure{{
		Name: "cost", Title: fmt.Sprintf("The time for %d steps", s.Steps), X: logAxis("points n"),
		Y: logAxis("seconds"),
		Layers: []figure.Layer{
			figure.Slope{Legend: "linear and flat", Slope: 1, X: x[0], Y: full.seconds[0]},
			figure.Slope{X: x[0], Y: single.seconds[0]},
			figure.Points{Legend: "GD", X: x, Y: full.seconds, Color: figure.Blue},
			figure.Points{Legend: "SGD", X: x, Y: single.seconds, Color: figure.Orange},
		},
	}}
	return o, ctx.Err()
}

// measure keeps the best of several rounds, since other programs only ever add time. A round repeats
// the run until even a coarse clock can time it.
func (e *expense) measure(ctx context.Context, data *points, oracle sgd.Oracle, steps int64) {
	const round, budget = 2 * time.Millisecond, 200 * time.Millisecond
	best := math.Inf(1)
	for begin := time.Now(); time.Since(begin) < budget || math.IsInf(best, 1); {
		start, runs := time.Now(), 0.0
		for ; runs == 0 || time.Since(start) < round; runs++ {
			data.count = 0
			sgd.New([]float64{0, 0}, oracle, sgd.Constant(0.01)).Run(ctx, steps, nil)
		}
		best = min(best, time.Since(start).Seconds()/runs)
	}
	e.seconds, e.gradients = append(e.seconds, best), append(e.gradients, float64(data.count))
}

// checkGrowth fits a power of n to each method's cost. The margins leave room for the cache.
func checkGrowth(o *Outcome, what string, sizes, full, single []float64) {
	linear, flat := exponent(sizes, full), exponent(sizes, single)
	o.claim(fmt.Sprintf("GD's %s is linear in n", what), math.Abs(linear-1) <= 0.35, "it grows as n^%.2f", linear)
	o.claim(fmt.Sprintf("SGD's %s is flat in n", what), math.Abs(flat) <= 0.35, "it grows as n^%.2f", flat)
}

func exponent(x, y []float64) float64 {
	logX, logY := make([]float64, len(x)), make([]float64, len(x))
	for i := range x {
		logX[i], logY[i] = math.Log(x[i]), math.Log(y[i]/y[0])
	}
	_, slope := stat.LinearRegression(logX, logY, nil, false)
	return slope
}
