package report_test

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates/synthetic"
	"github.com/meanfield/meanfield/internal/report"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
)

type expectation struct {
	results   *store.Results
	says, not []string // in the opening, with single spaces between the entries of its table
	files     string
}

func runs() map[string]expectation {
	return map[string]expectation{
		"run": {
			results: synthetic.Run(6),
			says: []string{
				"Risk 0.368 ± 0.010 0.36788 0.000 ± 0.010", "agree to within 0.02",
				"taken it, is 0.0949", "least risk over all laws is 0.3", "two predictions, is 0.0474 ± 0.0024",
			},
			not: []string{"inconclusive", "large"},
			files: "risk risk-gap law-norm law-norm-1 law-norm-end plane-end wasserstein-norm coupling growth " +
				"mean-norm function-distance",
		},
		"terms": {
			results: changed(withGap(0.2, 1e-4), func(r *store.Results) {
				synthetic.SetValue(end(r).Records, observe.CouplingNoise, 0.63)
				synthetic.SetValue(end(r).Records, observe.CouplingTimeStep, 3.2e-5)
				synthetic.SetValue(end(r).Records, observe.CouplingParticles, 1/math.Sqrt(200))
			}),
			says:  []string{"sample noise gives 0.63, the time step 3.2×10⁻⁵", "largest part is the sample-noise term"},
			files: "coupling-terms",
		},
		"two coordinates": {
			results: twoTimes(func(r *store.Results) {
				records := end(r).Records
				r.Limits[0].Coordinates = r.Limits[0].Plane
				records["wasserstein1_a"] = records["wasserstein1_norm"]
				records["wasserstein2_a"] = records[observe.NormW2]
			}),
			files: "wasserstein-a sliced-wasserstein",
		},
		"useless limit": {
			results: twoTimes(func(r *store.Results) {
				records := end(r).Records
				records[observe.Risk] = observe.Record{Value: 0.003947, Error: 1.2e-5}
				records[observe.RiskGap] = observe.Record{Value: 0.003947, Error: 1.2e-5, LimitError: 0.52}
				r.Limits[0].States[1].Records[observe.Risk] = observe.Record{Error: 0.52}
				synthetic.SetErrors(records, 0, 0.3, observe.Coupling, observe.CouplingMax, observe.FunctionDistance)
				synthetic.SetErrors(records, 0, 0.1, observe.NormW2, observe.SlicedW2, "wasserstein1_norm")
				r.Limits[0].Converged = false
				r.Limits[0].Bottleneck = limit.Bottleneck{Cause: limit.ByBudget, Parameter: limit.OfData, Effort: 4}
			}),
			says: []string{
				"1.2×10⁻⁵ 0.00 ± 0.52 0.00 ± 0.52", "comparison is inconclusive", "set limit.effort = 4",
				"taken it, is inconclusive", "predictions, is inconclusive",
			},
			not: []string{"agree", "floor", "large"},
		},
		"loose trial": {
			results: changed(withGap(0.3, 1e-6), func(r *store.Results) { r.Limits[0].Tolerance = 0.5 }),
			says:    []string{"That gap is large"},
		},
		"few samples": {
			results: twoTimes(func(r *store.Results) {
				synthetic.SetErrors(end(r).Records, 0.1, 0, observe.Risk, observe.RiskGap)
			}),
			says: []string{"inconclusive", "raise observe.risk_samples"}, not: []string{"agree"},
		},
		"small gap": {results: withGap(-0.03, 1e-4), says: []string{"0.030 ± 0.010 below"}, not: []string{"large"}},
		"no measured cause": {
			results: withGap(0.3, 0.05),
			says:    []string{"is large", "observe.terms=true"}, not: []string{"noise", "finite N", "raise"},
		},
		"flow": {
			results: withGap(0.3, 0), says: []string{"at step size ε = 0"}, not: []string{"steps", "observe.terms"},
		},
		"rough limit": {
			results: twoTimes(func(r *store.Results) {
				synthetic.SetErrors(end(r).Records, 0, 0.012, observe.Coupling, observe.FunctionDistance)
				synthetic.SetErrors(r.Limits[0].States[1].Records, 2e-5, 0, observe.Risk)
			}),
			says: []string{" 0.367879 ± 2×10⁻⁵", "taken it, is 0.095 ± 0.012", "predictions, is 0.047 ± 0.012"},
		},
		"given start": {
			results: withGap(0.3, 1e-6, fromFile),
			says:    []string{"Network Own flow Gap", "none has a floor"},
			not:     []string{"independent draws", "network.particles"},
		},
		"file": {
			results: withScores(synthetic.Run(3)),
			says:    []string{"Training risk 0.368", "Training accuracy 0.96464 1 −0.035", "f2 0.96464"},
			files:   "test-risk accuracy test-accuracy mean-f1 data-means mean-norm mean-norm-2",
		},
		"unchecked mean": {
			results: changed(withScores(synthetic.Run(2)), func(r *store.Results) {
				r.Limits[0].States[1].Records["f1"] = observe.Record{Value: 0.123456, Unchecked: true}
			}),
			says: []string{"f1 0.96464 about 0.12 (its error is not known)"},
		},
		"fitted to rounding": {
			results: twoTimes(func(r *store.Results) {
				end(r).Records[observe.Risk], r.Runs[0].Summary.LabelError = observe.Record{Value: 4.7368e-12}, 5e-7
			}),
			says: []string{"4.7×10⁻¹² ± 2.2×10⁻¹²"},
		},
		"damaged": {
			results: twoTimes(func(r *store.Results) { r.Damaged = 2 }), says: []string{"has 2 damaged lines"},
		},
		"noisy flow": {
			results: twoTimes(func(r *store.Results) { end(r).FlowNoise = 0.75 }),
			says:    []string{"1.3 times too high"},
		},
		"rough means": {
			results: twoTimes(func(r *store.Results) {
				synthetic.SetErrors(r.Limits[0].States[1].Records, 10, 0, "mean_norm", "mean_a")
			}),
			says: []string{"taken it, is 0.0949", "of the two predictions, is"}, not: []string{"inconclusive"},
		},
		"sphere": {
			results: withGap(0, 1e-4, func(s *store.Settings) { s.Model.Sphere = 1 }),
			not:     []string{"‖w‖"},
		},
		"label noise": {
			results: withGap(0, 1e-4, func(s *store.Settings) { s.Model.Data.Noise = 0.1 }),
			files:   "excess-risk",
		},
		"held limit": {
			results: twoTimes(func(r *store.Results) { r.Limits[0].Horizon = 0.25 }),
			says:    []string{"only as far as t = 0.25"}, files: "risk",
		},
		"failed limit": {
			results: twoTimes(func(r *store.Results) { dropLimit(r); r.Runs[0].LimitFailure = "it blows up" }),
			says:    []string{"no limit to compare with: it blows up"}, files: "risk",
		},
		"diverged": {
			results: changed(synthetic.Run(6), func(r *store.Results) { stopAt(&r.Runs[0], 2, store.Diverged) }),
			says:    []string{"diverged at step 4321", "sgd.epsilon"}, files: "risk",
		},
		"unfinished": {
			results: changed(synthetic.Run(6), func(r *store.Results) { stopAt(&r.Runs[0], 1, store.Running) }),
			says:    []string{"not finished"}, files: "risk law-norm-end",
		},
		"not begun": {results: &store.Results{Kind: store.KindRun}, says: []string{"Nothing has been observed"}},
		"no limit": {
			results: changed(synthetic.Run(6), dropLimit),
			says:    []string{"At t = 0 Network", "weight norm ‖w‖ 1 2"}, files: "risk law-norm",
		},
		"limit alone": {
			results: changed(synthetic.Run(6), func(r *store.Results) {
				r.Kind, r.Runs, r.Limits[0].Converged = store.KindLimit, nil, false
			}),
			says: []string{"Risk 1 0.36787944", "stopped short"}, files: "risk law-norm plane-end",
		},
	}
}

func sweeps() map[string]expectation {
	delta := func(run *store.Run) float64 { return run.Values[0].Number }
	return map[string]expectation{
		"grid": {
			results: synthetic.Sweep(nil, sizes, steps, synthetic.Seeds(4)),
			says: []string{
				"The coupling has log-log slope −0.", "function distance has log-log slope −0.",
				"in N, where theory gives −½.", "in ε, where theory gives +½.",
			},
			files: "rate-coupling-particles rate-coupling-epsilon rate-wasserstein2-norm-particles growth risk " +
				"rate-risk-gap-particles rate-function-distance-epsilon collapse-coupling coupling function-distance",
		},
		"joint": {
			results: synthetic.Sweep(joint, sizes, synthetic.Seeds(4)),
			says:    []string{"With ε ∝ 1/N, the coupling has log-log slope −0.", "gives −½"},
			files:   "rate-coupling-particles rates-particles",
		},
		"one seed": {
			results: synthetic.Sweep(nil, sizes, steps),
			says:    []string{"no second seed"}, files: "rate-coupling-particles",
		},
		"wide interval": {
			results: changed(synthetic.Sweep(joint, sizes, synthetic.Seeds(2)), func(r *store.Results) {
				records := r.Runs[0].Observations[4].Records
				synthetic.SetValue(records, observe.Coupling, 10*records.Value(observe.Coupling))
			}),
			says: []string{"inconclusive, since it may be 0"},
		},
		"phase": {
			results: withRisks(synthetic.Sweep(joint, deltas, synthetic.Seeds(2)), delta),
			says:    []string{"Separation Δ Risk Limit Gap 0.2 0.2000 ± 0.0071 0.36788 −0.1679 ± 0.0071"},
			not:     []string{"inconclusive"}, files: "final-risk-data-delta",
		},
		"widest gap": {
			results: withRisks(synthetic.Sweep(joint, deltas, synthetic.Seeds(2)), func(run *store.Run) float64 {
				scatter := 0.4*run.Values[1].Number - 0.6
				return math.Exp(-1) + map[float64]float64{0.2: 0.01 + scatter, 0.5: 0.05, 0.8: -0.14}[delta(run)]
			}),
			says: []string{"The gap is widest at Δ = 0.8", "0.1400 ± 0.0071 below"},
		},
		"full batch": {
			results: changed(synthetic.Sweep(nil, sizes, steps, synthetic.Seeds(4)), func(r *store.Results) {
				r.Limits[0].Settings.Model.Data.Cyclic = true
			}),
			says: []string{"in ε, where theory gives +1.", "(1) The fit of terms that picks the points misses one"},
			not:  []string{"+½", "(3)", "bound"}, files: "collapse-coupling",
		},
		"chance": {
			results: withRisks(synthetic.Sweep(joint, deltas), delta),
			says:    []string{"With one seed, rows may differ by chance"},
		},
		"scores": {
			results: withScores(synthetic.Sweep(joint, deltas, sizes)),
			says:    []string{"Step size ε Training risk Limit Gap Test risk Its limit"},
			files:   "final-test-risk-data-delta final-mean-f1-network-particles test-accuracy",
		},
		"groups": {
			results: changed(synthetic.Sweep(joint, deltas, sizes, synthetic.Seeds(2)), func(r *store.Results) {
				stopAt(&r.Runs[3], 1, store.Diverged)
			}),
			says:  []string{"With Δ = 0.2, the coupling", "With Δ = 0.8, the coupling", "1 of 24 runs diverged"},
			files: "rate-coupling-particles-3",
		},
	}
}

func TestEachKindOfResult(t *testing.T) {
	cases := runs()
	maps.Copy(cases, sweeps())
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			page := report.Page(c.results)
			answer := strings.Join(strings.Fields(strings.Join(page.Lines(), " ")), " ")
			for _, words := range slices.Concat(c.says, c.not) {
				if want := slices.Contains(c.says, words); strings.Contains(answer, words) != want {
					t.Errorf("%q should be there: %v, in %q", words, want, answer)
				}
			}
			if strings.Count(answer, "set limit.effort") > 1 {
				t.Errorf("advice comes twice in %q", answer)
			}
			for name := range strings.FieldsSeq(c.files) {
				find(t, page, name)
			}
			checkPage(t, page)
		})
	}
}
