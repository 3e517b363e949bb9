package sgd

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// bowl is the gradient of x² + y²/4.
var bowl = GradientFunc(func(dst, x []float64) { dst[0], dst[1] = 2*x[0], x[1]/2 })

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func allMethods() map[string]Method {
	return map[string]Method{
		"plain": Plain{}, "momentum": NewMomentum(2), "adagrad": NewAdagrad(2), "rmsprop": NewRMSProp(2),
		"adam": NewAdam(2),
	}
}

// The iterates were computed from the published formulas in 40-digit decimal arithmetic.
func TestThreeStepsOfEachMethod(t *testing.T) {
	want := map[string][3][2]float64{
		"plain":    {{0.8, -1.9}, {0.64, -1.805}, {0.512, -1.71475}},
		"momentum": {{0.8, -1.9}, {0.46, -1.715}, {0.062, -1.46275}},
		"adagrad": {{0.9000000005, -1.900000001}, {0.833103527565841, -1.83112505528882},
			{0.780456182218743, -1.77582151680148}},
		"rmsprop": {{0.683772238983162, -1.68377224398316}, {0.498870613507054, -1.4738753280343},
			{0.36918056029156, -1.30871788431677}},
		"adam": {{0.9000000005, -1.900000001}, {0.800412228691792, -1.80016648763188},
			{0.70158627294603, -1.70062339434341}},
	}
	for name, method := range allMethods() {
		run := New([]float64{1, -2}, bowl, Constant(0.1))
		run.Method = method
		for step, x := range want[name] {
			if run.Step(); !floats.EqualApprox(run.X, x[:], 1e-13) {
				t.Errorf("%s, step %d: got %v, want %v", name, step+1, run.X, x)
			}
		}
	}
}

// indices is a sum whose i-th term has the gradient (i, 1). It keeps the last batch.
type indices struct {
	n    int
	last []int
}

func (s *indices) Terms() int { return s.n }

func (s *indices) MeanGradient(dst, _ []float64, terms []int) {
	dst[0], dst[1], s.last = 0, 1, terms
	for _, i := range terms {
		dst[0] += float64(i) / float64(len(terms))
	}
}

func mustBatch(t *testing.T, sum FiniteSum, size int, sampling Sampling) *Batch {
	t.Helper()
	b, err := NewBatch(sum, size, sampling, seeded())
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestAStepAllocatesNothing(t *testing.T) {
	sum := &indices{n: 10}
	oracles := []Oracle{bowl, Noisy{bowl, 1, seeded()},
		mustBatch(t, sum, 3, Distinct), mustBatch(t, sum, 3, Replacement), mustBatch(t, sum, 3, Epochs)}
	for name, method := range allMethods() {
		for i, oracle := range oracles {
			run := New([]float64{1, 1}, oracle, RootLog{0.1, 1})
			run.Method = method
			if n := testing.AllocsPerRun(10, func() { run.Run(context.Background(), 5, nil) }); n != 0 {
				t.Errorf("%s with oracle %d allocates %v times", name, i, n)
			}
		}
	}
}

func TestOraclesAreUnbiasedWithTheStatedVariance(t *testing.T) {
	const draws, single = 100_000, (10*10 - 1) / 12.0
	sum := &indices{n: 10}
	for name, c := range map[string]struct {
		oracle   Oracle
		variance float64
	}{
		"noisy":       {Noisy{bowl, 3, seeded()}, 9},
		"one term":    {mustBatch(t, sum, 1, Distinct), single * BatchVariance(10, 1)},
		"distinct":    {mustBatch(t, sum, 4, Distinct), single * BatchVariance(10, 4)},
		"all terms":   {mustBatch(t, sum, 10, Distinct), single * BatchVariance(10, 10)},
		"replacement": {mustBatch(t, sum, 10, Replacement), single / 10},
	} {
		exact, mean, g, variance := []float64{4.5, 1}, make([]float64, 2), make([]float64, 2), 0.0
		for range draws {
			c.oracle.Gradient(g, []float64{2.25, 2})
			floats.AddScaled(mean, 1.0/draws, g)
			variance += math.Pow(floats.Distance(g, exact, 2), 2) / draws
		}
		if floats.Distance(mean, exact, 2) > 0.03 || math.Abs(variance-c.variance) > 0.02*c.variance+1e-20 {
			t.Errorf("%s: mean %v and variance %g, want %v and %g", name, mean, variance, exact, c.variance)
		}
	}
}

func TestAnEpochUsesEachTermOnce(t *testing.T) {
	sum := &indices{n: 7}
	oracle := mustBatch(t, sum, 3, Epochs)
	var drawn []int
	for range 7 {
		oracle.Gradient(make([]float64, 2), nil)
		drawn = append(drawn, sum.last...)
	}
	if slices.Equal(drawn[:7], drawn[7:14]) {
		t.Errorf("two epochs have the same order: %v", drawn)
	}
	for epoch := range slices.Chunk(drawn, 7) {
		if slices.Sort(epoch); !slices.Equal(epoch, []int{0, 1, 2, 3, 4, 5, 6}) {
			t.Errorf("an epoch drew %v", epoch)
		}
	}
	for _, size := range []int{0, 8} {
		if _, err := NewBatch(sum, size, Distinct, seeded()); err == nil {
			t.Errorf("a batch of %d out of 7 was accepted", size)
		}
	}
}

func TestFamilies(t *testing.T) {
	for _, c := range []struct {
		sizes        ClosedForm
		fourth       float64
		robbinsMonro bool
	}{
		{Constant(0.3), 0.3, false},
		{Tuned(2, 3, 6, 100), 0.2, false},
		{Tuned(2, 3, 6, 4), 0.5, false},
		{Tuned(2, 0, 6, 4), 0.5, false},
		{Power{2, 1}, 0.5, true},
		{Power{2, 0.75}, math.Sqrt2 / 2, true},
		{Power{2, 0.5}, 1, false},
		{Power{2, 1.5}, 0.25, false},
		{Power{0, 1}, 0, false},
		{RootLog{2, 1}, 1 / math.Log(5), true},
		{RootLog{2, 0.5}, 2 / math.Sqrt(4*math.Log(5)), false},
	} {
		if got := c.sizes.Size(3); math.Abs(got-c.fourth) > 1e-15 || c.sizes.RobbinsMonro() != c.robbinsMonro {
			t.Errorf("%#v: γ₄ = %v and RobbinsMonro is %v", c.sizes, got, c.sizes.RobbinsMonro())
		}
	}
}

func TestBounds(t *testing.T) {
	// The descent bound is an equality along the steepest direction of a quadratic.
	run := New([]float64{3, 0}, bowl, Constant(0.2))
	run.Step()
	got := []float64{DescentBound(2, 0.2, 6), ConvexBound(3, 0.5, 10), AverageBound(2, 3, 4, 10, 100),
		BatchVariance(1, 1)}
	if want := []float64{9 - run.X[0]*run.X[0], 0.9, 0.4 + 3.9, 0}; !floats.EqualApprox(got, want, 1e-14) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRunSaysWhyItStopped(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	small := func(x []float64) bool { return math.Abs(x[0]) < 0.1 }
	for want, c := range map[Status]struct {
		ctx   context.Context
		size  Constant
		steps int64
	}{
		Converged: {t.Context(), 0.25, 4}, StepLimit: {t.Context(), 1e-6, 50}, Diverged: {t.Context(), 1e200, 2},
		Cancelled: {cancelled, 0.25, 0},
	} {
		run := New([]float64{1, 0}, bowl, c.size)
		if got := run.Run(c.ctx, 50, small); got != want || run.Steps != c.steps {
			t.Errorf("%v after %d steps, want %v after %d", got, run.Steps, want, c.steps)
		}
	}
}

func TestRandomStopIsUniformOverTheIterates(t *testing.T) {
	var stops [4]int
	r := seeded()
	for range 8000 {
		run := New([]float64{1, 1}, bowl, Constant(0.1))
		if status := run.RunRandom(t.Context(), 4, r); status != RandomlyStopped {
			t.Fatal(status)
		}
		stops[run.Steps]++
	}
	if slices.Min(stops[:]) < 1850 || slices.Max(stops[:]) > 2150 {
		t.Errorf("stopped after 0 to 3 steps %v times", stops)
	}
}
