package regress

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/table"
)

func defaults() Options { return Options{Method: SGD, Schedule: Constant, Tolerance: 1e-4, Seed: 1} }

func solve(ctx context.Context, data *table.Table, o Options) (*Result, error) {
	p, err := NewProblem(data, o)
	if err != nil {
		return nil, err
	}
	return p.Solve(ctx)
}

func mustSolve(t *testing.T, data *table.Table, o Options) *Result {
	t.Helper()
	r, err := solve(t.Context(), data, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func parse(t *testing.T, rows string) *table.Table {
	t.Helper()
	file := table.File{Data: []byte(strings.ReplaceAll(rows, " ", "\n"))}
	data, err := file.Table(table.Columns{Targets: []string{"y"}})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The values are those certified in NIST's Statistical Reference Datasets.
func TestCertifiedValues(t *testing.T) {
	for name, want := range map[string][]float64{ // the residual sum of squares, the intercept, the slopes
		"norris": {26.6173985294224, -0.262323073774029, 1.00211681802045},
		"noint1": {127.272727272727, 0, 2.07438016528926},
		"longley": {836424.055505915, -3482258.63459582, 15.0618722713733, -0.0358191792925910,
			-2.02022980381683, -1.03322686717359, -0.0511041056535807, 1829.15146461355},
	} {
		data, err := table.Read(filepath.Join("..", "..", "..", "shared", "data", name+".csv"), table.Columns{})
		if errors.Is(err, os.ErrNotExist) {
			t.Skip("the NIST files are absent")
		} else if err != nil {
			t.Fatal(err)
		}
		for _, method := range methods {
			o := defaults()
			o.Method, o.NoIntercept = method, want[1] == 0
			r := mustSolve(t, data, o)
			for i, got := range append([]float64{r.Exact.MSE * float64(r.Rows), r.Exact.Intercept},
				r.Exact.Coefficients...) {
				if math.Abs(got-want[i]) > 1e-11*math.Abs(want[i]) {
					t.Errorf("%s: value %d is %.15g, certified as %.15g", name, i, got, want[i])
				}
			}
			if fit := trueMSE(moments(data, true), r.Fit.Line); !r.Fit.Converged ||
				fit*float64(r.Rows) > 1.000101*want[0] {
				t.Errorf("%s by %s: converged %v with mse %g", name, method, r.Fit.Converged, fit)
			}
		}
	}
}

func TestDegenerateDataIsExplained(t *testing.T) {
	for _, c := range []struct {
		rows, note string
		line       []float64 // the intercept, the slopes
	}{
		{"x,c,y 1,7,3 2,7,5 4,7,9", `coefficient 0: "c"`, []float64{1, 2, 0}},
		{"x,c,y 1,0.3,3 2,0.30000000000000004,5 4,0.3,9", `coefficient 0: "c"`, []float64{1, 2, 0}},
		{"a,b,z,y 1,2,0,3 2,4,1,5 4,8,0,9 5,10,3,11", `"a", "b" are collinear`, []float64{1, 1, 0.5, 0}},
		{"m,f,y 1,0,3 0,1,5 1,0,3 0,1,5", "leave out 1 of", []float64{4, -1, 1}},
		{"a,b,y 1000000.1,0.1,1 1000000.2,0.2,2 1000000.7,0.7,7 1000000.4,0.4,4", "collinear", []float64{-5e6, 5, 5}},
		{"x,y -2,4 -1,1 0,0 1,1 2,4", "explains little", []float64{2, 0}},
		{"x,y 1,5 2,5 3,5", "nothing to explain", []float64{5, 0}},
		{"x,y 1,3 2,5", "passes through every row", []float64{1, 2}},
		{"x,y 1,3", "1 row for 2 coefficients", []float64{3, 0}},
	} {
		r := mustSolve(t, parse(t, c.rows), defaults())
		if notes := strings.Join(r.Notes, " "); !strings.Contains(notes, c.note) || !r.Fit.Converged {
			t.Errorf("%s: converged %v with notes %q, want %q", c.rows, r.Fit.Converged, notes, c.note)
		}
		for j, got := range append([]float64{r.Exact.Intercept}, r.Exact.Coefficients...) {
			if math.Abs(got-c.line[j]) > 1e-8*(1+math.Abs(c.line[j])) {
				t.Errorf("%s: got %v, want %v", c.rows, r.Exact, c.line)
			}
		}
	}
	if r := mustSolve(t, shapes[0].table(1), defaults()); len(r.Notes) > 0 {
		t.Errorf("ordinary data got the notes %q", r.Notes)
	}
}

func TestConvergedIsTrueOnlyWithinTheTolerance(t *testing.T) {
	data := shape{"correlated", 200, 3, func(r *rand.Rand, i int, x []float64) float64 {
		y := noisyPlane(r, i, x)
		x[2] = x[1] + 0.01*x[2]
		return y
	}}.table(1)
	m, least := moments(data, true), leastMSE(moments(data, true))
	for _, method := range methods {
		for name, change := range map[string]func(*Options){
			"few steps":      func(o *Options) { o.Steps = 1 },
			"tiny step":      func(o *Options) { o.Step, o.Steps = 1e-6, 100 },
			"own schedule":   func(o *Options) { o.Step, o.Schedule, o.Steps = 0.2, Root, 2000 },
			"no whitening":   func(o *Options) { o.NoPrecondition, o.Steps = true, 300 },
			"tight":          func(o *Options) { o.Tolerance = 1e-7 },
			"one row a step": func(o *Options) { o.Batch = min(1, len(method)-2) }, // not for gd
		} {
			o := defaults()
			o.Method = method
			change(&o)
			r := mustSolve(t, data, o)
			within := trueMSE(m, r.Fit.Line) <= least*(1+o.Tolerance)
			if r.Fit.Converged != within || within == strings.Contains(strings.Join(r.Notes, ""), "not converged") {
				t.Errorf("%s, %s: converged is %v, in truth %v; notes %q", method, name, r.Fit.Converged, within,
					r.Notes)
			}
			if o.Steps == 0 && !within || o.Steps > 0 && r.Fit.Steps > o.Steps {
				t.Errorf("%s, %s: converged %v after %d steps", method, name, within, r.Fit.Steps)
			}
		}
	}
}

func TestWholeBatchesReachAnExactFit(t *testing.T) {
	for seed := range uint64(30) {
		data := shape{"square", 9, 8, noisyPlane}.table(seed)
		for _, method := range methods[1:] {
			o := defaults()
			o.Method, o.Batch = method, 1000
			if r := mustSolve(t, data, o); !r.Fit.Converged || trueMSE(moments(data, true), r.Fit.Line) > 1e-18 {
				t.Errorf("%s, seed %d: %+v", method, seed, r.Fit)
			}
		}
	}
}

func TestFailuresAreNamed(t *testing.T) {
	line := parse(t, "x,y 1,3 2,5 4,8")
	with := func(change func(*Options)) Options {
		o := defaults()
		change(&o)
		return o
	}
	for want, c := range map[string]struct {
		data *table.Table
		o    Options
	}{
		"gd diverged":            {line, with(func(o *Options) { o.Method, o.Step = GD, 2.5 })},
		"gd diverged by step 3":  {line, with(func(o *Options) { o.Method, o.Step, o.Steps = GD, 2.2, 3 })},
		"sgd diverged by step 9": {line, with(func(o *Options) { o.Step, o.Steps, o.Batch = 2.2, 9, 3 })},
		"sgd diverged":           {line, with(func(o *Options) { o.Step = 1e300 })},
		"--tolerance":            {line, with(func(o *Options) { o.Tolerance = math.NaN() })},
		"--schedule needs":       {line, with(func(o *Options) { o.Schedule = Root })},
		"--method":               {line, with(func(o *Options) { o.Method = "newton" })},
		`column "x" has`:         {parse(t, "x,y 1e200,1 2,2"), defaults()},
		"every feature is":       {parse(t, "x,y 0,1 0,2"), with(func(o *Options) { o.NoIntercept = true })},
		"too many for the exa": {
			&table.Table{
				Targets: []string{"y"}, Features: make([]string, MaxRank+1), Y: make([]float64, MaxRank+1),
			},
			defaults(),
		},
	} {
		if _, err := solve(t.Context(), c.data, c.o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := solve(ctx, line, defaults()); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled fit returned %v", err)
	}
}

func TestBitsDoNotDependOnThreads(t *testing.T) {
	data := shape{"", 150_000, 3, noisyPlane}.table(1)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one := mustSolve(t, data, defaults())
	runtime.GOMAXPROCS(4)
	if four := mustSolve(t, data, defaults()); !reflect.DeepEqual(one.Exact, four.Exact) ||
		!reflect.DeepEqual(one.Fit, four.Fit) {
		t.Errorf("one thread gave %v and four %v", one.Fit, four.Fit)
	}
}
