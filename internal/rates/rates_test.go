package rates_test

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/rates/synthetic"
	"github.com/meanfield/meanfield/internal/store"
)

var (
	sizes = synthetic.Axis(rates.ParticlesKey, 16, 64, 256, 1024, 4096, 16384)
	steps = synthetic.Axis(rates.EpsilonKey, 1e-6, 1e-5, 1e-4, 1e-3)
)

func constant(epsilon float64) func(float64) float64 { return func(float64) float64 { return epsilon } }

// file is rates.json as a script reads it.
type file struct {
	*testing.T
	root any
}

func fit(t *testing.T, results *store.Results) file {
	text, err := json.Marshal(rates.New(results))
	f := file{T: t}
	if err != nil || json.Unmarshal(text, &f.root) != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return f
}

func (f file) at(path string) any {
	f.Helper()
	value := f.root
	for key := range strings.SplitSeq(path, "/") {
		found := false
		switch node := value.(type) {
		case map[string]any:
			value, found = node[key]
		case []any:
			value, found = node[key[0]-'0'], true
		}
		if !found {
			f.Fatalf("no %s in %v", path, f.root)
		}
	}
	return value
}

func (f file) near(path string, want, tolerance float64) {
	f.Helper()
	if got, ok := f.at(path).(float64); !ok || math.Abs(got-want) > tolerance {
		f.Errorf("%s = %v, want %v ± %v", path, f.at(path), want, tolerance)
	}
}

func (f file) is(path string, want any) {
	f.Helper()
	if got := f.at(path); got != want {
		f.Errorf("%s = %v, want %v", path, got, want)
	}
}

func (f file) says(path, words string) {
	f.Helper()
	if note, _ := f.at(path + "/note").(string); !strings.Contains(note, words) {
		f.Errorf("the note on %s is %q, without %q", path, note, words)
	}
}

func TestGridRecoversTheModel(t *testing.T) {
	f := fit(t, synthetic.Sweep(nil, sizes, steps, synthetic.Seeds(16)))
	f.near("coupling/particles/slope", -0.5, 0.04)
	f.near("coupling/epsilon/slope", 0.5, 0.04)
	f.is("coupling/particles/dominant", true)
	f.near("function_distance/particles/slope", -0.5, 0.04)
	f.near("function_distance/epsilon/slope", 0.5, 0.04)
	f.near("coupling/terms/A/value", synthetic.A, 0.06)
	f.near("coupling/terms/B/value", synthetic.B, 2.4)
	f.near("coupling/growth/exponent", synthetic.Growth, 1e-9)
	f.near("wasserstein2_norm/terms/A/value", synthetic.A+1, 0.12)
	f.near("runs/finished", 6*4*16, 0)
	if low, high := f.at("coupling/particles/low").(float64),
		f.at("coupling/particles/high").(float64); !(low < high && high-low < 0.1) {
		t.Errorf("the interval is [%v, %v]", low, high)
	}
	f.is("risk_gap/particles/slope", nil)
	f.says("risk_gap/particles", "lost in the sampling error")
}

// withCoupling is a grid of runs whose final coupling is the root of a function of N and ε.
func withCoupling(change func(*store.Settings), square func(n, epsilon float64) float64) *store.Results {
	results := synthetic.Sweep(nil, sizes, steps, synthetic.Seeds(2))
	change(results.Limits[0].Settings) // the runs share them
	for _, run := range results.Runs {
		coupling := math.Sqrt(square(float64(run.N), run.Epsilon))
		synthetic.SetValue(run.Observations[4].Records, observe.Coupling, coupling)
	}
	return results
}

func TestEachTermIsFittedOnlyWhereItIsPresent(t *testing.T) {
	for name, c := range map[string]struct {
		change    func(*store.Settings)
		constants [3]float64 // 0 for a term that is absent
		slope     float64    // in ε
	}{
		"cyclic":      {func(s *store.Settings) { s.Model.Data.Cyclic = true }, [3]float64{1, 0, 1e7}, 1},
		"given start": {func(s *store.Settings) { s.Start = "digest" }, [3]float64{0, 40, 20}, 0.5},
		"batch":       {func(s *store.Settings) { s.Model.Batch = 8 }, [3]float64{1, 400, 20}, 0.5},
		"large batch": {func(s *store.Settings) { s.Model.Batch = 1e6 }, [3]float64{1, 40, 1e7}, 1},
	} {
		var settings store.Settings
		c.change(&settings)
		results := withCoupling(c.change, func(n, epsilon float64) float64 {
			batch := float64(settings.Model.BatchSize())
			return c.constants[0]/n + c.constants[1]*epsilon/batch + c.constants[2]*epsilon*epsilon
		})
		t.Run(name, func(t *testing.T) {
			f := fit(t, results)
			for term, want := range c.constants {
				if path := "coupling/terms/" + rates.TermConstants[term] + "/value"; want == 0 {
					f.is(path, nil)
				} else {
					f.near(path, want, 1e-4*want)
				}
			}
			f.is("coupling/terms/misses", false)
			f.near("coupling/epsilon/slope", c.slope, 0.03)
			got := rates.New(results).Groups[0].Fits[observe.Coupling].Slopes[rates.EpsilonKey]
			if got.Expected != c.slope {
				t.Errorf("the theorem's slope is given as %v", got.Expected)
			}
		})
	}
}

func TestSeedsThatShareTheirSamplesShareTheirError(t *testing.T) {
	for key, want := range map[string]float64{"seed": 0.05, "data.seed": 0.05, "init.seed": 0.1, "pinned": 0.1} {
		results := synthetic.Sweep(constant(0), sizes, synthetic.Seeds(4))
		if key == "pinned" {
			results.Limits[0].Settings.Model.SampleSeed = new(uint64(7))
		} else {
			results.Axes[1].Key = key
		}
		cell := rates.New(results).Groups[0].Cells[0]
		one, tenth := func(rates.Sample) float64 { return 1 }, func(rates.Sample) float64 { return 0.1 }
		if got := cell.StandardError(cell.Last(), one, tenth); !(math.Abs(got-want) < 1e-12) {
			t.Errorf("%s: the error is %g, want %g", key, got, want)
		}
	}
}

func TestAFitThatMissesSaysSo(t *testing.T) {
	f := fit(t, withCoupling(func(*store.Settings) {}, func(n, epsilon float64) float64 { return 1/(n*n) + epsilon }))
	f.is("coupling/terms/misses", true)
	f.says("coupling/epsilon", "misses one by a factor")
}

func TestTheTheoremGivesNoSlopeIfTheLimitChangesWithN(t *testing.T) {
	results := synthetic.Sweep(constant(0), sizes)
	for i := range results.Runs {
		settings := *results.Runs[i].Settings
		settings.Model.OutputScale = math.Sqrt(float64(results.Runs[i].N))
		results.Runs[i].Settings = &settings
	}
	fit(t, results).says("coupling/particles", "formulas in N")
	if slope := rates.New(results).Groups[0].Fits[observe.Coupling].Slopes[rates.ParticlesKey]; slope.Expected != 0 {
		t.Errorf("the theorem's slope is given as %v", slope.Expected)
	}
}

func TestATermThatNeverDominatesHasNoSlope(t *testing.T) {
	f := fit(t, synthetic.Sweep(nil, synthetic.Axis(rates.ParticlesKey, 16, 64, 256),
		synthetic.Axis(rates.EpsilonKey, 1e-6, 1e-5), synthetic.Seeds(8)))
	f.near("coupling/particles/slope", -0.5, 0.05)
	f.is("coupling/epsilon/slope", nil)
	f.says("coupling/epsilon", "the sample-noise term never dominates")
}

func TestOneAxis(t *testing.T) {
	f := fit(t, synthetic.Sweep(constant(2e-5), sizes, synthetic.Seeds(16)))
	f.near("coupling/particles/slope", -0.5, 0.07) // all six points would give −0.31
	f.near("coupling/particles/points", 3, 0)

	f = fit(t, synthetic.Sweep(constant(1e-2), sizes, synthetic.Seeds(16)))
	f.near("coupling/particles/slope", 0, 0.03)
	f.is("coupling/particles/dominant", false)
	f.says("coupling/particles", "not the asymptotic rate")
}

func TestJointLimit(t *testing.T) {
	results := synthetic.Sweep(func(n float64) float64 { return 0.03 / math.Sqrt(n) },
		synthetic.Axis(rates.ParticlesKey, 1e3, 1e4, 1e5, 1e6, 1e7), synthetic.Seeds(8))
	f := fit(t, results)
	f.near("coupling/particles/slope", -0.25, 0.015)
	f.near("coupling/particles/points", 5, 0)
	f.near("coupling/joint/epsilon_exponent", -0.5, 1e-12)
	expected := rates.New(results).Groups[0].Fits[observe.Coupling].Slopes[rates.ParticlesKey].Expected
	if math.Abs(expected+0.25) > 1e-12 {
		t.Errorf("the theorem's slope is given as %v", expected)
	}
}

func TestFormulasForEpsilonAreNeverPooled(t *testing.T) {
	formulas := store.Axis{Key: rates.EpsilonKey, Values: []store.Value{{Text: "0.01/N"}, {Text: "1e-2/N"}}}
	f := fit(t, synthetic.Sweep(func(n float64) float64 { return 0.01 / n }, sizes, formulas, synthetic.Seeds(4)))
	f.is("coupling/particles/slope", nil)
	f.near("coupling/groups/1/particles/slope", -0.5, 0.03)
	f.is("coupling/groups/1/where/sgd.epsilon", "1e-2/N")
}

func TestOtherKeysKeepTheirOwnConstants(t *testing.T) {
	f := fit(t, synthetic.Sweep(nil, sizes, steps, synthetic.Axis("data.delta", 1, 10), synthetic.Seeds(8)))
	f.near("coupling/groups/0/terms/A/value", 1, 0.1)
	f.near("coupling/groups/1/terms/A/value", 100, 10)
	f.is("coupling/groups/1/where/data.delta", 10.0)
	f.near("coupling/particles/slope", -0.5, 0.04)
	f.says("coupling/particles", "each with its own constant")
	f.near("coupling/data.delta/slope", 1, 0.02)
}

func TestSeedsAreAveragedAtTheTimesThatTheyShare(t *testing.T) {
	results := synthetic.Sweep(constant(1e-4), synthetic.Seeds(3))
	for i := range results.Runs {
		for k := range results.Runs[i].Observations {
			o := &results.Runs[i].Observations[k]
			synthetic.SetValue(o.Records, observe.Risk, o.T)
		}
	}
	late := &results.Runs[2]
	late.Observations = slices.Delete(late.Observations, 1, 3)
	cell := rates.Arrange(results).Cells[0]
	if len(cell.Samples) != len(late.Observations) {
		t.Fatalf("%d times are kept, of which %d are shared", len(cell.Samples), len(late.Observations))
	}
	for i, s := range cell.Samples {
		if got := cell.Values(i, rates.Risk().Run); !slices.Equal(got, []float64{s.T, s.T, s.T}) {
			t.Errorf("at t = %v, the seeds are read at %v", s.T, got)
		}
	}
}

func TestOneSeedGivesNoInterval(t *testing.T) {
	f := fit(t, synthetic.Sweep(constant(1e-8), sizes))
	f.near("coupling/particles/slope", -0.5, 0.08)
	f.is("coupling/particles/low", nil)
	f.says("coupling/particles", "no second seed")
}

func TestDivergedAndUnfinishedRunsAreNotAveraged(t *testing.T) {
	spoil := func(mean float64) file {
		results := synthetic.Sweep(constant(1e-8), sizes, synthetic.Seeds(4))
		results.Runs[0].Status, results.Runs[9].Status = store.Diverged, store.Running
		for _, i := range []int{0, 1, 9} { // run 1 survived beside run 0
			synthetic.SetValue(results.Runs[i].Observations[4].Records, observe.Coupling, mean)
		}
		return fit(t, results)
	}
	f := spoil(1e6)
	if !reflect.DeepEqual(f.root, spoil(1).root) {
		t.Error("the fits depend on runs that should be left out")
	}
	f.near("runs/diverged", 1, 0)
	f.near("runs/finished", 22, 0)
	f.says("coupling/particles", "at 1 of 6 points a run diverged")
}

func TestRunsThatEndAtDifferentTimesAreNotCompared(t *testing.T) {
	results := synthetic.Sweep(nil, steps, synthetic.Seeds(2))
	for i := range results.Runs {
		end := &results.Runs[i].Observations[4]
		end.Step, end.T = 1000, 1000*results.Runs[i].Epsilon
	}
	f := fit(t, results)
	f.is("coupling/epsilon/slope", nil)
	f.says("coupling/epsilon", "set sgd.time")
}

func TestEachTermOfTheCouplingHasItsOwnOrder(t *testing.T) {
	results := synthetic.Sweep(nil, sizes, steps)
	for _, run := range results.Runs {
		records := run.Observations[4].Records
		synthetic.SetValue(records, observe.CouplingNoise, math.Sqrt(run.Epsilon))
		synthetic.SetValue(records, observe.CouplingTimeStep, run.Epsilon)
		synthetic.SetValue(records, observe.CouplingParticles, 1/math.Sqrt(float64(run.N)))
	}
	f, g := fit(t, results), rates.New(results).Groups[0]
	for _, name := range []string{observe.CouplingNoise, observe.CouplingTimeStep, observe.CouplingParticles} {
		f.near(name+"/particles/slope", g.Fits[name].Slopes[rates.ParticlesKey].Expected, 1e-12)
		f.near(name+"/epsilon/slope", g.Fits[name].Slopes[rates.EpsilonKey].Expected, 1e-12)
	}
}

func TestDistancesAtTheLimitsResolutionAreNotFitted(t *testing.T) {
	results := synthetic.Sweep(constant(1e-8), sizes, synthetic.Seeds(4))
	for _, run := range results.Runs {
		synthetic.SetErrors(run.Observations[4].Records, 0, 0.01, observe.NormW2, observe.SlicedW2)
		synthetic.SetErrors(run.Observations[4].Records, 0, 0.005, "wasserstein1_norm")
	}
	f := fit(t, results)
	for _, distance := range []string{"wasserstein2_norm", "wasserstein1_norm", "sliced_wasserstein2"} {
		f.says(distance+"/particles", "at 2 of 6 points it is lost in the limit's own error")
	}
	f.near("coupling/particles/points", 6, 0)
}

func TestARiskGapAboveItsNoiseIsFitted(t *testing.T) {
	results := synthetic.Sweep(constant(1e-8), sizes, synthetic.Seeds(2))
	for _, run := range results.Runs {
		synthetic.SetValue(run.Observations[4].Records, observe.RiskGap, -0.8/math.Sqrt(float64(run.N)))
	}
	f := fit(t, results)
	f.near("risk_gap/particles/slope", -0.5, 1e-12)
	f.says("risk_gap/particles", "at 3 of 6 points it is lost")
}

func TestTheFlowHasOnlyTheFiniteNTerm(t *testing.T) {
	f := fit(t, synthetic.Sweep(constant(0), sizes, synthetic.Seeds(8)))
	for _, distance := range []string{"coupling", "function_distance"} {
		f.near(distance+"/particles/slope", -0.5, 0.02)
		f.near(distance+"/particles/points", 6, 0)
		f.is(distance+"/particles/dominant", true)
	}
	f = fit(t, synthetic.Sweep(nil, sizes, synthetic.Axis(rates.EpsilonKey, 0, 1e-3, 1e-2), synthetic.Seeds(8)))
	f.near("coupling/particles/slope", -0.5, 0.03)
	f.near("coupling/epsilon/slope", 0.5, 0.05)
}

func TestKeysThatMoveTogetherAreOneAxis(t *testing.T) {
	n, epsilon := synthetic.Axis(rates.ParticlesKey, 1e3, 1e5, 1e7), synthetic.Axis(rates.EpsilonKey, 1e-2, 1e-3, 1e-4)
	for _, axes := range [][]store.Axis{{n, synthetic.Following(epsilon)}, {epsilon, synthetic.Following(n)}} {
		f := fit(t, synthetic.Sweep(nil, append(axes, synthetic.Seeds(8))...))
		f.near("runs/finished", 3*8, 0)
		f.near("coupling/joint/epsilon_exponent", -0.5, 1e-12)
		f.near("coupling/particles/slope", -0.25, 0.015)
	}
	delta := synthetic.Following(synthetic.Axis("data.delta", 1, 10, 100))
	f := fit(t, synthetic.Sweep(constant(0), n, delta, synthetic.Seeds(8)))
	f.near("coupling/particles/slope", 0, 0.015)
	f.says("coupling/particles", "includes the effect of data.delta")
}

func TestEachKindOfSeedIsAveragedOver(t *testing.T) {
	want := fit(t, synthetic.Sweep(constant(1e-8), sizes, synthetic.Seeds(3))).root
	for _, key := range []string{"data.seed", "init.seed"} {
		got := fit(t, synthetic.Sweep(constant(1e-8), sizes, synthetic.Axis(key, 1, 2, 3))).root
		if !reflect.DeepEqual(got, want) {
			t.Errorf("sweeping %s gives %v, not %v", key, got, want)
		}
	}
}

func TestTheGapInEachMeanHasARate(t *testing.T) {
	for key, name := range map[string]string{"overlap": "overlap", "test_risk": "test_risk", "runs": "runs_gap"} {
		results := synthetic.Sweep(constant(0), sizes, synthetic.Seeds(2))
		synthetic.AddMean(results, key, func(run *store.Run) float64 { return -1 / float64(run.N) })
		for _, run := range results.Runs {
			synthetic.SetErrors(run.Observations[4].Records, 1e-4, 0, key)
		}
		f := fit(t, results)
		f.near(name+"/particles/slope", -1, 1e-9)
		f.says(name+"/particles", "at 2 of 6 points it is lost in the sampling error")
		f.near("runs/finished", 12, 0)
	}
}

func TestGrowthThatIsNotExponentialGetsNoExponent(t *testing.T) {
	results := synthetic.Sweep(constant(1e-8), sizes)
	for _, run := range results.Runs {
		records := run.Observations[2].Records
		synthetic.SetValue(records, observe.Coupling, 3*records.Value(observe.Coupling))
	}
	f := fit(t, results)
	f.is("coupling/growth/exponent", nil)
	f.says("coupling/growth", "not exponential")
}
