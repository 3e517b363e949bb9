package report_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates/synthetic"
	"github.com/meanfield/meanfield/internal/report"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// withVariance gives a quantity the constants A and B at every time.
func withVariance(results *store.Results, name string, a, b float64) *store.Results {
	for _, state := range results.Limits[0].States {
		record := state.Records[name]
		record.Variance = &limit.Variance{Particles: limit.Part{Value: a}, Samples: limit.Part{Value: b}}
		state.Records[name] = record
	}
	return results
}

// setGap gives an observation a gap in risk of two parts, which are measured exactly.
func setGap(o *store.Observation, first, second float64) {
	o.Records[observe.GapLinear] = observe.Record{Value: first}
	o.Records[observe.GapRemainder] = observe.Record{Value: second}
	o.Records[observe.RiskGap] = observe.Record{Value: first + second}
	o.Records[observe.Risk] = observe.Record{Value: o.Records.Value(observe.LimitRisk) + first + second}
}

// predictedRun has the deviation 0.001, with 36% of the variance from the start. Its gap is 0 but at t = 1.
func predictedRun(times int, first, second float64, changes ...func(*store.Run)) *store.Results {
	results := withVariance(synthetic.Run(times), observe.Risk, 0.36e-6*200, 0.64e-6/1e-4)
	run := &results.Runs[0]
	for i := range run.Observations {
		setGap(&run.Observations[i], 0, 0)
	}
	setGap(&run.Observations[times-1], first, second)
	for _, change := range changes {
		change(run)
	}
	return results
}

func said(results *store.Results) string { return strings.Join(report.Page(results).Lines(), " ") }

func TestTheVerdictOnARun(t *testing.T) {
	errors := func(own, ofLimit float64) func(*store.Run) {
		return func(run *store.Run) {
			synthetic.SetErrors(run.Observations[1].Records, own, ofLimit, observe.GapLinear)
		}
	}
	forget := func(times ...int) func(*store.Results) {
		return func(r *store.Results) {
			for _, i := range times {
				r.Limits[0].States[i].Records[observe.Risk].Variance.Samples.Absent = limit.Jumps
			}
		}
	}
	lazy := func(run *store.Run) {
		run.Epsilon, run.Settings.Model.Init.A = 1e-6, model.Law{Kind: model.Signs, Scale: 1}
		synthetic.SetValue(run.Observations[0].Records, observe.FunctionDistance, 0.7)
		setGap(&run.Observations[0], 0, 0.49)
	}
	for name, c := range map[string]expectation{
		"expected": {
			results: predictedRun(2, -0.002, 0.02),
			says: []string{
				"is as theory expects", "at most 2.0 deviations", "allows 2.8", "does not predict, is 0.02 at t = 1",
				"start gives 36% and sample noise 64%",
			},
			not: []string{"beyond", "large", "--set"},
		},
		"too far": {
			results: predictedRun(2, 0.0032, 0),
			says:    []string{"beyond first order", "3.2 deviations", "batch, which is 8×10⁻⁴", "observe.terms=true"},
			not:     []string{"as theory expects", "mirror"},
		},
		"as far, among many times": {results: predictedRun(20, 0.0032, 0), says: []string{"as theory expects"}},
		"as far, with a sampling error": {
			results: predictedRun(2, 0.0032, 0, errors(0.0008, 0)),
			says:    []string{"as theory expects", "counting the errors"},
		},
		"as far, with a rough limit": {
			results: predictedRun(2, 0.0032, 0, errors(0, 0.0008)), says: []string{"as theory expects"},
		},
		"lost": {
			results: predictedRun(2, 0.0032, 0, errors(0, 0.01)),
			says:    []string{"in risk is inconclusive"}, not: []string{"as theory expects", "beyond"},
		},
		"far beyond a rough measure": {
			results: predictedRun(2, 0.05, 0, errors(0, 0.01)),
			says:    []string{"beyond first order", "0.050 ± 0.010 at t = 1, where the deviation is 0.001"},
		},
		"of second order": {
			results: predictedRun(2, 0, 0.2), says: []string{"beyond first order", "is 0.2 at t = 1"},
		},
		"random first function": {
			results: predictedRun(2, 0, 0.2, lazy),
			says:    []string{"init.mirror=true", "variance at t = 1, the random"}, not: []string{"εd/batch"},
		},
		"sample noise has taken over": {
			results: predictedRun(2, 0, 0.2, lazy, func(run *store.Run) { run.Epsilon = 1e-4 }),
			not:     []string{"mirror"},
		},
		"the first function was small": {
			results: predictedRun(2, 0, 0.2, lazy, func(run *store.Run) { setGap(&run.Observations[0], 0, 0.01) }),
			not:     []string{"mirror"},
		},
		"a mirror would change the limit": {
			results: predictedRun(2, 0, 0.2, lazy, func(run *store.Run) { run.Settings.Model.Init.A.Mean = 1 }),
			not:     []string{"mirror"},
		},
		"rows in turn": {
			results: predictedRun(2, 0.003, 0, func(run *store.Run) { run.Settings.Model.Data.Cyclic = true }),
			says:    []string{"5.0 deviations"}, not: []string{"εd/batch"},
		},
		"few deviations known": {
			results: changed(predictedRun(4, 0, 0), forget(2, 3)),
			says:    []string{"in risk is inconclusive: at 2 of 4 times", "no deviation for risk at some times"},
		},
		"a given start": {
			results: predictedRun(2, 0, 0, func(run *store.Run) { run.Settings.Start = "start.npy" }),
			says:    []string{"variance comes from sample noise"}, not: []string{"random start"},
		},
		"of second order where no deviation is known": {
			results: changed(predictedRun(4, 0, 0.2), forget(2, 3)),
			says: []string{
				"not known  beyond first order", "is beyond first order",
				"variance at t = 0.3333333, the random start gives 36%",
			},
		},
		"back within first order": {
			results: predictedRun(3, 0, 0, func(run *store.Run) { setGap(&run.Observations[1], 0.01, 0) }),
			says:    []string{"beyond first order at t = 0.5", "variance at t = 0.5, where the gap first goes beyond"},
		},
		"no variance": {
			results: withGap(0.03, 1e-4), says: []string{"0.030 ± 0.010 above", "Theory gives no deviation for"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			answer := said(c.results)
			for _, words := range c.says {
				if !strings.Contains(answer, words) {
					t.Errorf("%q is missing from %q", words, answer)
				}
			}
			for _, words := range c.not {
				if strings.Contains(answer, words) {
					t.Errorf("%q should not be in %q", words, answer)
				}
			}
			checkPage(t, report.Page(c.results))
		})
	}
}

func TestARowSaysThatItsSeedsStrayedEarlier(t *testing.T) {
	results := withVariance(synthetic.Sweep(joint, synthetic.Seeds(3)), observe.Risk, 1e-4, 0)
	for _, run := range results.Runs {
		for i := range run.Observations {
			setGap(&run.Observations[i], 0, 0)
		}
		setGap(&run.Observations[1], 0.1, 0)
	}
	if answer := said(results); !strings.Contains(answer, "beyond first order earlier") {
		t.Errorf("the opening is %q", answer)
	}
}

// Independent times are the worst case. Judged one by one at the same level, 5% of these runs would fail.
func TestFewRunsFailByChance(t *testing.T) {
	results := withVariance(synthetic.Sweep(joint, synthetic.Seeds(2000)), observe.Risk, 1e-4, 0)
	random := rand.New(rand.NewPCG(3, 4))
	for _, run := range results.Runs {
		for i := range run.Observations {
			setGap(&run.Observations[i], 1e-3*random.NormFloat64(), 0)
		}
	}
	answer, passed := said(results), 0
	_, rest, _ := strings.Cut(answer, "as theory expects in ")
	if _, err := fmt.Sscan(rest, &passed); err != nil || passed < 1968 || passed > 1992 {
		t.Errorf("about 1980 runs should pass: %q", answer)
	}
	if strings.Contains(answer, "--set") {
		t.Errorf("a cause is sought for chance: %q", answer)
	}
}

func TestTheExpectedBands(t *testing.T) {
	page := report.Page(predictedRun(2, 0.001, 0.02, func(run *store.Run) { run.Settings.Model.Data.Noise = 0.5 }))
	centres := map[string]float64{"risk": math.Exp(-1), "excess-risk": math.Exp(-1) - 0.25, "risk-gap": 0}
	for name, centre := range centres {
		band := layer(t, find(t, page, name), func(b figure.Band) bool {
			return strings.HasPrefix(b.Series+b.Legend, "expected")
		})
		near(t, []float64{band.Low[1], band.High[1]}, 1e-12, centre-0.002, centre+0.002)
	}
	near(t, line(t, find(t, page, "risk-gap"), "its first-order part").Y, 0, 0, 0.001)
	// Two times share the 1%, and 0.25% of the normal law lies above 2.807.
	near(t, line(t, find(t, page, "risk-gap"), "most that chance allows").Y, 1e-5, 0.002807, 0.002807)
	if caption := find(t, page, "mean-norm").Caption; !strings.Contains(caption, "Theory gives no deviation") {
		t.Errorf("a figure with no band says %q", caption)
	}
}

func TestTheTheoryCountsOnlyTheDrawsThatDiffer(t *testing.T) {
	fixed := new(uint64(7))
	for name, c := range map[string]struct {
		start, samples *uint64
		want           []float64 // N·(A/N + B·ε/batch) with A = 2, B = 400 and Nε = 0.01
	}{
		"both": {want: []float64{6, 3}}, "start": {samples: fixed, want: []float64{2, 2}},
		"samples": {start: fixed, want: []float64{4, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			results := synthetic.Sweep(joint, synthetic.Axis("sgd.batch", 1, 4), synthetic.Seeds(8))
			synthetic.AddMean(results, "overlap", func(run *store.Run) float64 { return run.Values[1].Number })
			for i := range results.Runs {
				run, settings := &results.Runs[i], *results.Runs[i].Settings
				m := &settings.Model
				m.Batch, m.Seed = int(run.Values[0].Number), uint64(run.Values[1].Number)
				m.Init.Seed, m.SampleSeed, run.Settings = c.start, c.samples, &settings
			}
			page := report.Page(withVariance(results, "overlap", 2, 400))
			near(t, line(t, find(t, page, "variance-overlap-sgd-batch"), "theory").Y, 1e-9, c.want...)
			near(t, line(t, find(t, page, "variance-overlap"), "theory, batch = 4").Y[4:], 1e-9, c.want[1])
			normal := line(t, find(t, page, "quantiles-overlap"), "theory, batch = 1")
			near(t, normal.Y, 1e-9, normal.X[0]*math.Sqrt(c.want[0]), normal.X[1]*math.Sqrt(c.want[0]))
		})
	}
}
