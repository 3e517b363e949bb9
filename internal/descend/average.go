package descend

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/team"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// Noise describes the additive-noise oracle.
type Noise struct {
	Sigma float64 `json:"sigma" default:"1" help:"σ: the gradient's noise has E‖ξ‖² = σ²."`
	Bias  float64 `json:"bias" placeholder:"LENGTH" help:"Length of a fixed error added to each gradient, to break a hypothesis."`
	Seed  uint64  `json:"seed" default:"1" help:"Seed of all random numbers."`
}

func (n Noise) validate() error {
	return errors.Join(within("sigma", n.Sigma, 0, 1e6), within("bias", n.Bias, 0, 1e6))
}

func (n Noise) oracle(exact sgd.Oracle, r *rand.Rand) sgd.Oracle {
	noisy := sgd.Noisy{Exact: exact, Sigma: n.Sigma, Rand: r}
	if n.Bias == 0 {
		return noisy
	}
	return sgd.GradientFunc(func(dst, x []float64) {
		noisy.Gradient(dst, x)
		floats.AddConst(n.Bias/math.Sqrt(float64(len(dst))), dst)
	})
}

func (n Noise) assume(o *Outcome) { o.assume(n.Bias == 0, "the gradient is biased") }

// Average checks the bound on the mean squared gradient under the tuned step, over many seeds.
type Average struct {
	Landscape
	Noise
	Alpha float64 `json:"alpha" default:"3" help:"α in the step size min(1/L, α/(σ√T))."`
	Step  float64 `json:"step" placeholder:"γ" help:"Use this γ in place of the tuned one, to break a hypothesis."`
	Steps int64   `json:"steps" default:"10000" help:"The longest horizon T."`
	Seeds int64   `json:"seeds" default:"200" help:"Runs averaged at each horizon."`
}

// Help implements Study.
func (*Average) Help() string { return example("average --sigma 3 --objective ripple") }

// Validate implements Study.
func (s *Average) Validate() error {
	return errors.Join(s.Landscape.validate(), s.Noise.validate(), within("alpha", s.Alpha, 1e-9, 1e9),
		within("step", s.Step, 0, 1e9), within("steps", s.Steps, 1, 1e9), within("seeds", s.Seeds, 2, 1e6),
		affordable("--steps × --seeds × --dim", s.Steps, s.Seeds, s.Dim))
}

// estimates holds means over seeds, each with two standard errors on either side.
type estimates struct{ mean, se, low, high []float64 }

func (e *estimates) add(samples []float64) {
	mean, deviation := stat.MeanStdDev(samples, nil)
	se := deviation / math.Sqrt(float64(len(samples)))
	e.mean, e.se = append(e.mean, mean), append(e.se, se)
	e.low, e.high = append(e.low, mean-2*se), append(e.high, mean+2*se)
}

func (e *estimates) points(name string, x []float64, color figure.Color) figure.Points {
	return figure.Points{Legend: name, X: x, Y: e.mean, Low: e.low, High: e.high, Color: color}
}

// Measure implements Study.
func (s *Average) Measure(ctx context.Context) (*Outcome, error) {
	o := newOutcome("average", "SGD on average", s, "objective", "horizon", "step_size",
		"mean_squared_gradient", "mean_se", "random_stop_squared_gradient", "random_stop_se", "bound")
	o.setting = append(s.describe(), fmt.Sprintf(
		"Each point averages %d runs with σ = %g and α = %g; bars are two standard errors. Each run is read "+
			"at %d random stops, since the rare early ones carry much of the expectation.",
		s.Seeds,
		s.Sigma, s.Alpha, stopsPerRun))
	s.assume(o)
	o.assume(s.Step == 0, "γ is not the tuned min(1/L, α/(σ√T))")
	for _, f := range s.objectives() {
		if err := s.study(ctx, o, f); err != nil {
			return nil, err
		}
	}
	return o, nil
}

func (s *Average) study(ctx context.Context, o *Outcome, f objective) error {
	horizons := logSpaced(s.Steps, 2)
	var mean, stopped estimates
	var bounds []float64
	worstMean, worstStopped, stoppedHeld := 0.0, 0.0, true
	for i, horizon := range horizons {
		step := sgd.Tuned(s.Smoothness, s.Sigma, s.Alpha, horizon)
		if s.Step > 0 {
			step = sgd.Constant(s.Step)
		}
		means, stops := make([]float64, s.Seeds), make([]float64, s.Seeds)
		err := team.Each(ctx, len(means), func(seed int) error {
			means[seed], stops[seed] = s.run(ctx, f, step, horizon, stream(s.Seed, i, seed))
			return nil
		})
		if err != nil {
			return err
		}
		mean.add(means)
		stopped.add(stops)
		most := sgd.AverageBound(s.Smoothness, s.Sigma, s.Alpha, f.value(f.start()), horizon)
		bounds = append(bounds, most)
		worstMean, worstStopped = max(worstMean, mean.mean[i]/most), max(worstStopped, stopped.mean[i]/most)
		// Random stops are noisier than a path's mean, whose expectation they share. Where that mean
		// keeps the bound, they may pass it by their sampling error.
		withinNoise := mean.mean[i] <= most && stopped.mean[i]-3*stopped.se[i] <= most
		stoppedHeld = stoppedHeld && (stopped.mean[i] <= most || withinNoise)
		o.record(f.name, horizon, float64(step), mean.mean[i], mean.se[i], stopped.mean[i], stopped.se[i], most)
	}
	o.claim(fmt.Sprintf("on %s, the mean of E‖∇f‖² over T steps is at most 2LΔ/T + (2Δ/α + Lα)σ/√T", f.name),
		worstMean <= 1, "%s", shareOfBound(worstMean))
	evidence := shareOfBound(worstStopped)
	if stoppedHeld && worstStopped > 1 {
		evidence += ", which is within its sampling error"
	}
	o.claim(fmt.Sprintf("on %s, E‖∇f‖² at a random stop is within the same bound", f.name), stoppedHeld, "%s", evidence)
	x := reals(horizons)
	o.figures = append(o.figures, figure.Figure{
		Name: "average-" + f.name, Title: "The mean squared gradient on " + f.name,
		Caption: "Each horizon has its own runs and its own step size. The points must lie below the bound.",
		X:       logAxis("horizon T"), Y: logAxis("E‖∇f‖²"),
		Layers: []figure.Layer{bound("bound", x, bounds),
			figure.Band{X: x, Low: mean.low, High: mean.high},
			figure.Line{Legend: "mean over the path", X: x, Y: mean.mean},
			stopped.points("at a random stop", x, figure.Orange)},
	})
	return nil
}

func shareOfBound(ratio float64) string {
	if !sgd.IsFinite(ratio) {
		return "the runs diverged"
	}
	return fmt.Sprintf("it reached %s times the bound", figure.Number(ratio))
}

const stopsPerRun = 200

// run returns the mean of ‖∇f‖² over x₁ … x_T of one run, and over iterates drawn uniformly from those.
func (s *Average) run(
	ctx context.Context, f objective, step sgd.Constant, horizon int64, r *rand.Rand,
) (mean, stopped float64) {
	stops := make([]int64, stopsPerRun)
	for i := range stops {
		stops[i] = 1 + r.Int64N(horizon)
	}
	slices.Sort(stops)
	exact := &exactOracle{objective: f}
	run := sgd.New(f.start(), s.oracle(exact, r), step)
	status := run.Run(ctx, horizon, func([]float64) bool {
		mean += exact.squared / float64(horizon)
		for ; len(stops) > 0 && stops[0] == run.Steps; stops = stops[1:] {
			stopped += exact.squared / stopsPerRun
		}
		return false
	})
	if status == sgd.Diverged {
		return math.Inf(1), math.Inf(1)
	}
	return mean, stopped
}
