package refine

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// The solvers here are formulas. Their true result is 1, so the error of a run is known exactly.

// solver returns a table, and the work that it took.
type solver func() (values Table, cost float64)

func run(t *testing.T, goal Goal, solve solver, parameters ...*Parameter) (Result[struct{}], *work.Job, error) {
	job := work.NewJob(t.Context(), 1)
	t.Cleanup(job.Close)
	result, err := Run(job, parameters, goal, func() (Table, struct{}, error) {
		values, cost := solve()
		job.Spent += cost
		return values, struct{}{}, job.Err()
	})
	return result, job, err
}

// offBy is the table of a run that has this error.
func offBy(e float64) Table { return Table{"x": {1 + e}} }

// errorsOf refines, and returns the true error of the result and its estimate.
func errorsOf(t *testing.T, goal Goal, solve solver, parameters ...*Parameter) (truth, estimate float64) {
	t.Helper()
	result, _, err := run(t, goal, solve, parameters...)
	if err != nil {
		t.Fatal(err)
	}
	return math.Abs(result.Values["x"][0] - 1), result.Errors["x"][0]
}

func power(base float64, p *Parameter) float64 { return math.Pow(base, float64(p.Level)) }

func TestGeometricErrorsAreCoveredAndMeetTheTolerance(t *testing.T) {
	const tolerance = 1e-8
	for _, ratio := range []float64{0.01, 0.1, 0.3, 0.5, 0.7, 0.8, -0.2, -0.6} {
		p := UpTo(200)
		solve := func() (Table, float64) { return offBy(power(ratio, p)), 1 }
		truth, estimate := errorsOf(t, Goal{Tolerance: tolerance, Budget: 1e3}, solve, p)
		// An estimate is a multiple of the last change, and that is about the error of the run before.
		if !(truth <= estimate && estimate <= tolerance && estimate <= 10*truth/math.Abs(ratio)) {
			t.Errorf("ratio %g: the error is %.2g, and its estimate %.2g", ratio, truth, estimate)
		}
	}
}

// An error n⁻ᵏ, where n grows as the number of points of a rule does.
func TestAlgebraicErrorsAreCovered(t *testing.T) {
	for _, order := range []float64{1, 1.5, 2, 4} {
		for _, tolerance := range []float64{1e-2, 1e-4, 1e-6} {
			for _, convergence := range []Convergence{Geometric, GaussRule} {
				p := Sequence(policy.Levels{First: 4, Factor: 1.3, Most: 1 << 30}, convergence, nil)
				solve := func() (Table, float64) { return offBy(math.Pow(float64(p.Value()), -order)), 1 }
				truth, estimate := errorsOf(t, Goal{Tolerance: tolerance, Budget: 1e3}, solve, p)
				if !(truth <= estimate && estimate <= tolerance) {
					t.Errorf("order %g, tolerance %g, %T: the error is %.2g, and its estimate %.2g",
						order, tolerance, convergence, truth, estimate)
				}
			}
		}
	}
}

// The mean of n independent draws, refined until the budget is spent.
func TestRandomErrorsAreCoveredWithAModerateMargin(t *testing.T) {
	const trials = 2000
	random := rand.New(rand.NewPCG(1, 2))
	misses, margin := 0, 0.0
	for range trials {
		p := Sample(policy.Levels{First: 64, Factor: 2, Most: 1 << 20}, 0, math.Inf(1))
		deviation := func() float64 { return 1 / math.Sqrt(float64(p.Value())) }
		solve := func() (Table, float64) { return offBy(deviation() * random.NormFloat64()), float64(p.Value()) }
		truth, estimate := errorsOf(t, Goal{Tolerance: 1e-9, Budget: 1e5}, solve, p)
		if truth > estimate {
			misses++
		}
		margin += estimate / deviation() / trials
	}
	if misses > trials/100 || margin < 3 || margin > 4.5 {
		t.Errorf("%d of %d estimates fall short, and they average %.2f standard deviations", misses, trials, margin)
	}
}

func TestSamplesThatAgreeByLuckDoNotEndTheRefinement(t *testing.T) {
	p := Sample(policy.Levels{First: 64, Factor: 2, Most: 512}, 0, math.Inf(1))
	offsets := []float64{0.1, 0.1, 0.1, -0.04}
	solve := func() (Table, float64) { return offBy(offsets[p.Level]), 1 }
	if truth, estimate := errorsOf(t, Goal{Tolerance: 1e-6, Budget: 100}, solve, p); truth > estimate {
		t.Errorf("the error is %.2g, and its estimate %.2g", truth, estimate)
	}
}

// The error falls by 4 at each level, but one level repeats the error of the one before, to within a hundredth.
func TestASmallChangeByLuckDoesNotEndTheRefinement(t *testing.T) {
	const lucky, tolerance = 4, 1e-3
	p := UpTo(20)
	solve := func() (Table, float64) {
		if p.Level == lucky {
			return offBy(0.99 * math.Pow(0.25, lucky-1)), 1
		}
		return offBy(power(0.25, p)), 1
	}
	if truth, estimate := errorsOf(t, Goal{Tolerance: tolerance, Budget: 100}, solve, p); truth > estimate {
		t.Errorf("at level %d the error is %.2g, and its estimate %.2g", p.Level, truth, estimate)
	}
}

// The last two runs cross at the first time, so the change there is exactly 0 although both are wrong.
func TestAZeroChangeAtOneTimeIsNoZeroError(t *testing.T) {
	p, runs := UpTo(1), []Table{{"x": {1.01, 1, 1, 1.1}}, {"x": {1.01, 1, 1, 1.02}}}
	solve := func() (Table, float64) { return runs[p.Level], 1 }
	if truth, estimate := errorsOf(t, Goal{Tolerance: 1e-6, Budget: 100}, solve, p); truth > estimate {
		t.Errorf("the error is %.2g, and its estimate %.2g", truth, estimate)
	}
}

func TestTheLargestErrorIsRefinedAndErrorsAdd(t *testing.T) {
	const tolerance = 1e-6
	slow, fast, idle := UpTo(50), UpTo(50), UpTo(50)
	solve := func() (Table, float64) { return offBy(power(0.5, slow) + power(0.05, fast)), 1 }
	truth, estimate := errorsOf(t, Goal{Tolerance: tolerance, Budget: 1e3}, solve, idle, fast, slow)
	// Runs are cheap here, so even the idle parameter is changed twice.
	if !(truth <= estimate && estimate <= tolerance) || idle.Level != 2 || fast.Level > 8 {
		t.Errorf("the error is %.2g and its estimate %.2g, at the levels %d, %d and %d",
			truth, estimate, slow.Level, fast.Level, idle.Level)
	}
}

func TestOnlyControlledQuantitiesMustMeetTheTolerance(t *testing.T) {
	p := UpTo(50)
	solve := func() (Table, float64) {
		return Table{"x": {1 + power(0.1, p)}, "slow": {1 + power(0.5, p)}, "absent": {math.NaN()}}, 1
	}
	result, _, err := run(t, Goal{Tolerance: 1e-4, Budget: 100, Controlled: []string{"x"}}, solve, p)
	if err != nil || p.Level > 6 || result.Errors["slow"][0] < power(0.5, p) {
		t.Errorf("level %d: %+v, %v", p.Level, result, err)
	}
}

func TestASampleOfEverythingHasNoError(t *testing.T) {
	p := Sample(policy.Levels{First: 64, Factor: 2, Most: 1 << 20}, 0, 1000)
	solve := func() (Table, float64) { return offBy(1 - float64(p.Value())/1000), 1 }
	if truth, estimate := errorsOf(t, Goal{Tolerance: 1e-9, Budget: 100}, solve, p); truth != 0 || estimate != 0 {
		t.Errorf("with %d items the error is %g, and its estimate %g", p.Value(), truth, estimate)
	}
}

func TestASpentBudgetLeavesATrueEstimate(t *testing.T) {
	for _, budget := range []float64{10, 100, 1e4} {
		p := UpTo(50)
		solve := func() (Table, float64) { return offBy(power(0.5, p)), power(2, p) }
		result, job, err := run(t, Goal{Tolerance: 1e-12, Budget: budget}, solve, p)
		if err != nil || job.Spent > budget || job.Spent < budget/2 || result.Errors["x"][0] < power(0.5, p) {
			t.Errorf("budget %g: spent %g on %+v, %v", budget, job.Spent, result, err)
		}
	}
}

func TestWithoutASecondRunTheErrorIsTheValue(t *testing.T) {
	p := UpTo(50)
	solve := func() (Table, float64) { return offBy(0.5), power(100, p) }
	if _, estimate := errorsOf(t, Goal{Tolerance: 1e-6, Budget: 10}, solve, p); estimate != 1.5 || p.Level != 0 {
		t.Errorf("the estimate is %g at level %d", estimate, p.Level)
	}
	if _, _, err := run(t, Goal{Tolerance: 1e-6, Budget: 1}, solve, p); !errors.Is(err, work.ErrSpent) {
		t.Errorf("a first run that takes the whole budget gave %v", err)
	}
	if _, estimate := errorsOf(t, Goal{Tolerance: 1e-6, Budget: 10, Overdraft: 100}, solve, p); p.Level != 1 {
		t.Errorf("with an overdraft for the second run, the estimate is %g at level %d", estimate, p.Level)
	}
}

func TestARunThatBlowsUpIsDropped(t *testing.T) {
	for last, want := range map[int]error{0: ode.ErrBlowUp, 3: nil} {
		p := UpTo(50)
		solve := func() (Table, float64) {
			if p.Level > last {
				return offBy(math.NaN()), 1
			}
			return offBy(power(0.5, p)), 1
		}
		result, _, err := run(t, Goal{Tolerance: 1e-6, Budget: 100}, solve, p)
		if !errors.Is(err, want) || err == nil && (p.Level != last || result.Values["x"][0] != 1.125) {
			t.Errorf("finite up to level %d: %+v, %v", last, result, err)
		}
	}
}

// A series causes nearly all the error, and each of its levels costs four times as much. The sample is close enough.
func TestMoreEffortGoesToTheParameterWithTheLargestError(t *testing.T) {
	errorAt := func(effort float64) float64 {
		sample, series := Sample(policy.Levels{First: 64, Factor: 2, Most: 1 << 30}, 0, math.Inf(1)), UpTo(20)
		solve := func() (Table, float64) {
			cost := 1e-6 * float64(sample.Value()) * power(4, series)
			return offBy(power(0.7, series) + 1e-4*power(-0.7, sample)), cost
		}
		truth, _ := errorsOf(t, Goal{Tolerance: 1e-9, Budget: effort * policy.Budget}, solve, sample, series)
		return truth
	}
	if usual, more := errorAt(1), errorAt(16); !(more < 0.6*usual) {
		t.Errorf("the error is %.2g, and %.2g with 16 times the effort", usual, more)
	}
}
