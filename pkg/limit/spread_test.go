package limit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/limit/internal/adjoint"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// spreadOf spends about the given work on each of the named quantities.
func spreadOf(
	t *testing.T, m *model.Model, times []float64, test *samples.Table, each float64, names ...string,
) []Spread {
	t.Helper()
	s, job := solve(t, m, times, Options{Tolerance: 0.1, Effort: 1e-3}), work.NewJob(t.Context(), 1)
	defer job.Close()
	named := slices.DeleteFunc(s.quantities(test), func(q quantity) bool { return !slices.Contains(names, q.name) })
	return must(s.spread(job, m, named, each*float64(len(names))))
}

// nearPart compares the root of a part with that of a variance.
func nearPart(t *testing.T, name string, got Part, want, tolerance float64) {
	t.Helper()
	if want == 0 && got.Bound > 0 && got.Bound < 1e-5 { // sampled nodes only bound a part that cancels
		return
	}
	if got.Absent != "" || !(math.Abs(math.Sqrt(got.Value)-math.Sqrt(want)) <= tolerance*math.Sqrt(want)) {
		t.Errorf("%s: got %+v, want %.4g", name, got, want)
	}
}

func withDataMeans(formulas ...string) func(*model.Model) {
	return func(m *model.Model) {
		for _, text := range formulas {
			m.DataMeans = append(m.DataMeans, model.Mean{Name: text, Formula: text})
		}
	}
}

func withSchedule(text string) func(*model.Model) { return func(m *model.Model) { m.Schedule = text } }

// With σ(z) = z and y = x₁ + noise, the mean m of a·w₁ is an Ornstein–Uhlenbeck process. In the time u it relaxes at
// the rate k = 2η(1 + λ), and a sample pushes it by 2ηε·r·x₁/α.
func TestSpreadOfLinearUnits(t *testing.T) {
	const scale, noise, slope = 0.8, 0.3, "prediction*x1"
	law := gaussian(3, "x1")
	law.Noise = noise
	for name, edits := range map[string][]func(*model.Model){
		"plain":       nil,
		"settings":    {withAlpha(3), withRates(1, 1, 0.7), withNoise(0.4, 0)},
		"schedule":    {withSchedule("2*t^(-1/4)")},
		"mirror":      {mirrored},
		"paths":       {withNoise(0.4, 0.1), func(m *model.Model) { m.Train.B = true }},
		"grid":        {withNoise(0.4, 0.1), func(m *model.Model) { m.Data.Dim = 1 }},
		"file":        {fromMeanRows},
		"heated file": {fromMeanRows, withNoise(0.4, 0.1)},
	} {
		t.Run(name, func(t *testing.T) {
			m := newModel(law, linear, "w", scale, append(edits, withDataMeans(slope))...)
			times, tolerance, work := []float64{0, 0.05, 0.1, 0.2, 0.3, 0.5}, 0.02, 0.1
			names := []string{riskName, slope, "mean_w1"}
			if m.Temperature > 0 && m.Data.Dim > 1 { // random paths are good only to the stated tenth
				times, tolerance, work, names = []float64{0.5}, 0.1, 0.6, names[2:]
			} else if m.Init.Mirror { // the mean of w₁ is then not m
				names = names[:2]
			}
			xi, clock := must(m.Xi()), func(t float64) float64 { return t }
			if m.Schedule != "" {
				clock = func(t float64) float64 { return 8. / 3 * math.Pow(t, 0.75) }
			}
			eta, alpha := m.Rate(2), m.Alpha()
			k := 2 * eta * (1 + m.Decay)
			miss := func(t float64) float64 { return 1 - (1-math.Exp(-k*clock(t)))/(1+m.Decay) } // 1 − α·m
			for i, spread := range spreadOf(t, m, times, nil, work, names...) {
				end := times[i]
				kept := func(t float64) float64 { return math.Exp(-2 * k * (clock(end) - clock(t))) }
				a := 2 * eta * m.Temperature * (1 - kept(0)) / k
				if !m.Init.Mirror && m.Init.Rows == nil {
					a += kept(0) * scale * scale / float64(m.Data.Dim)
				}
				b := quad.Fixed(func(root float64) float64 { // t = root², which removes the schedule's singularity
					t := root * root
					return 2 * root * math.Pow(2*eta*xi(t)/alpha, 2) * kept(t) * (2*miss(t)*miss(t) + noise*noise)
				}, 0, math.Sqrt(end)+1e-300, 40, nil, 0)
				if end == 0 {
					b = 0
				}
				gains := map[string]float64{"mean_w1": 1, slope: alpha, riskName: 2 * alpha * miss(end)}
				for _, name := range names {
					gain := gains[name]
					label := fmt.Sprintf("%s at t = %g", name, end)
					nearPart(t, "A of "+label, spread[name].Particles, gain*gain*a, tolerance)
					nearPart(t, "B of "+label, spread[name].Samples, gain*gain*b, tolerance)
				}
			}
		})
	}
}

// fromMeanRows starts from two rows whose mean w is 0.
func fromMeanRows(m *model.Model) {
	m.N, m.Init.Rows = 2, []float64{1, 0, 0.5, 0.2, 0, 1, 0, -0.5, -0.2, 0}
}

// The plain step of SGD shares no code with the pass backwards. Over 400 seeds its scatter has a standard error of
// 3.5%.
func TestSpreadIsTheScatterOfSGD(t *testing.T) {
	const seeds, steps, end = 400, 50, 0.4
	rows, test, signs := table(40, 2), table(60, 2).Table, table(40, 2)
	for k, y := range signs.Table.Y {
		signs.Table.Y[k] = math.Copysign(1, y-0.2)
	}
	slow, heat := withRates(1, 1, 0.1), withNoise(0, 1)
	for _, c := range []struct {
		name       string
		m          *model.Model
		quantities []string
	}{
		{"kinked and mirrored", newModel(rows, relu, "abw", 1, withA(model.Normal, 0, 1), mirrored),
			[]string{testRiskName, "mean_a"}},
		{"logistic on a sphere", newModel(signs, square, "aw", 1, withLoss(model.Logistic), withSphere(1),
			withRates(1, 1, 3), withMeans("w1*w2")), []string{"w1*w2", "mean_a"}},
		{"paths with a block", newModel(gaussian(5, "x1^2"), square, "w", 0.7, slow, heat), []string{"mean_norm"}},
		{"paths on a sphere", newModel(rows, square, "aw", 1, withSphere(1), slow, heat, withMeans("w1^2")),
			[]string{"w1^2"}},
		{"a grid on a sphere", newModel(rows, square, "w", 1, withSphere(1), slow, heat, withMeans("w1^2")),
			[]string{"w1^2", "mean_a"}},
	} {
		m, values := c.m, map[string][]float64{}
		m.N, m.Epsilon = 32, end/steps
		spread, means := spreadOf(t, m, []float64{end}, test, 0.3, c.quantities...)[0], must(m.CompileMeans())
		for m.Seed = range seeds {
			n := must(model.NewNetwork(m))
			for range steps {
				n.Step()
			}
			if slices.Contains(c.quantities, testRiskName) {
				values[testRiskName] = append(values[testRiskName], riskOn(n, test))
			}
			for j, f := range means {
				var mean float64
				for row := range slices.Chunk(n.Rows, m.Width()) {
					mean += f.At(m.Layout().MeanVariables(nil, row)) / float64(m.N)
				}
				values[m.Means()[j].Name] = append(values[m.Means()[j].Name], mean)
			}
		}
		for _, name := range c.quantities {
			got, why := spread[name].Deviation(m)
			want := stat.StdDev(values[name], nil)
			if why != "" || !(math.Abs(got-want) <= 0.12*want) {
				t.Errorf("%s, %s: the deviation is %.3g %s, but SGD scatters by %.3g", c.name, name, got, why, want)
			}
		}
	}
}

func riskOn(n *model.Network, rows *samples.Table) (risk float64) {
	for k, y := range rows.Y {
		risk += n.Model.Loss.At(y, n.Predict(rows.X[k*n.Model.Data.Dim:][:n.Model.Data.Dim])) / float64(len(rows.Y))
	}
	return risk
}

// Under linear units every w₁ moves alike, by m. So the share of them above 0 responds to m by the normal density.
func TestSpreadOfAStep(t *testing.T) {
	const step, end = "(1+sign(w1))/2", 0.2
	units := newModel(gaussian(1, "x1"), linear, "w", 1, withMeans(step))
	spread := spreadOf(t, units, []float64{end}, nil, 0.2, step)[0]
	kept := math.Exp(-2 * end)
	m := 1 - kept
	share, density := math.Erfc(-m/math.Sqrt2)/2, math.Exp(-m*m/2)/math.Sqrt(2*math.Pi)
	// A start w counts by its own step, and pulls all the others back by (1 − kept)·w.
	pull := density * (1 - kept)
	nearPart(t, "A", spread[step].Particles, share*(1-share)-2*pull*density+pull*pull, 0.03)
	nearPart(t, "B", spread[step].Samples, density*density*8*end*kept*kept, 0.05)
}

// A ReLU unit that is off on every row adds nothing to the prediction. So its weight has no effect, even if the move of
// the central difference carries it across its kink.
func TestAUnitThatIsOffHasNoEffect(t *testing.T) {
	job := work.NewJob(t.Context(), 1)
	defer job.Close()
	s := must(newSetting(newModel(table(12, 1), relu, "abw", 1), []float64{1}, Options{}))
	l := must(must(s.newBackward(quantity{}, nil, nil)).linearised(job, 2, 0))
	on, off, alongB := []float64{1, 0.5, 1}, []float64{1, -0.005, 1e-4}, []float64{0, 1, 0}
	slope := adjoint.State{Q: make([]float64, 6), U: make([]float64, 2)}
	l.Slope(job, field.Equal(slices.Concat(on, off), 3), slices.Concat(alongB, alongB), slope)
	if slope.U[0] == 0 || slope.U[1] != 0 {
		t.Errorf("u changes at the rates %v, of which only the second should be 0", slope.U)
	}
}

func TestSpreadAtManyTimes(t *testing.T) {
	times := floats.Span(make([]float64, 300), 0, 1)
	for i, spread := range spreadOf(t, newModel(gaussian(1, "x1"), linear, "w", 1), times, nil, 0.3, "mean_w1") {
		kept := math.Exp(-4 * times[i])
		nearPart(t, "A", spread["mean_w1"].Particles, kept, 0.02)
		nearPart(t, "B", spread["mean_w1"].Samples, 8*times[i]*kept, 0.02)
	}
}

func TestSpreadSaysWhyItIsAbsent(t *testing.T) {
	m := newModel(gaussian(3, "x1"), linear, "w", 1, withMeans("w2^2"), withSchedule("t^(-0.6)"),
		withDataMeans("prediction*x3", "sign(prediction*y)", "sign(relu(prediction))", "prediction*x1*sign(x1+9)"))
	wanted := map[string][2]Absence{
		"w2^2": {Asymmetric, Asymmetric}, "prediction*x3": {Asymmetric, Asymmetric},
		testRiskName:         {Asymmetric, Asymmetric},
		"sign(prediction*y)": {Jumps, Jumps}, riskName: {"", SingularSchedule}, "mean_a": {"", ""},
		"sign(relu(prediction))": {Jumps, Jumps}, "prediction*x1*sign(x1+9)": {"", SingularSchedule},
	}
	last := spreadOf(t, m, []float64{0, 0.1}, table(4, 3).Table, 0.1, slices.Collect(maps.Keys(wanted))...)[1]
	for name, want := range wanted {
		got := [2]Absence{last[name].Particles.Absent, last[name].Samples.Absent}
		if got != want || want[1] != "" && want[1].Why() == "" {
			t.Errorf("%s: absent for the reasons %q, want %q", name, got, want)
		}
	}
}

// With less and less work, fewer times are known. Those that are stay right.
func TestSpreadIsAbsentRatherThanWrong(t *testing.T) {
	m, times := newModel(gaussian(1, "x1"), linear, "w", 1, withRates(1, 1, 4)), evenTimes(1)
	counts := map[Absence]int{}
	for work := 1e-4; work < 0.1; work *= 3 {
		for i, spread := range spreadOf(t, m, times, nil, work, "mean_w1") {
			a := spread["mean_w1"].Particles
			counts[a.Absent]++
			if a.Absent == "" {
				nearPart(t, fmt.Sprintf("A at t = %g with the work %g", times[i], work), a, math.Exp(-16*times[i]), 0.1)
			}
		}
	}
	if counts[""] == 0 || counts[Unresolved] == 0 {
		t.Errorf("the work should last for some times and not for others, but the counts are %v", counts)
	}
}

func TestSpreadOfALoadedSolutionIsTheSame(t *testing.T) {
	m := newModel(table(20, 1), linear, "w", 1)
	s := solve(t, m, []float64{0, 0.5}, Options{Tolerance: 1e-2, Threads: 2})
	loaded := must(Load(must(s.MarshalBinary()), Options{Threads: 1}))
	got, want := must(loaded.Spread(t.Context(), m, nil)), must(s.Spread(t.Context(), m, nil))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Spread(ctx, m, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling, the error is %v", err)
	}
}

func TestDeviationLeavesOutOnlyWhatCannotMatter(t *testing.T) {
	bounded := Variance{Part{Value: 4}, Part{Absent: Unresolved, Bound: 1}}
	for _, c := range []struct {
		v       Variance
		epsilon float64
		cyclic  bool
		want    float64
		why     Absence
	}{
		{Variance{Part{Value: 4}, Part{Value: 10}}, 0.01, false, 0.3, ""},
		{Variance{Part{Value: 4}, Part{Value: 10}}, 0.01, true, 0.2, ""},
		{Variance{Part{Value: 4}, Part{Absent: SingularSchedule}}, 0, false, 0.2, ""},
		{Variance{Part{Value: 4}, Part{Absent: SingularSchedule}}, 1e-9, false, 0, SingularSchedule},
		{bounded, 1e-4, false, 0.2, ""},
		{bounded, 0.1, false, 0, Unresolved},
	} {
		m := &model.Model{N: 100, Batch: 2, Epsilon: c.epsilon, Data: samples.Law{Cyclic: c.cyclic}}
		if got, why := c.v.Deviation(m); why != c.why || math.Abs(got-c.want) > 1e-15 {
			t.Errorf("%+v: got %g %q", c, got, why)
		}
	}
}
