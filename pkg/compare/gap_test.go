package compare

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

func against(t *testing.T, m *model.Model, rows []float64, l *Limit, i int) Comparison {
	t.Helper()
	probe := must(must(NewRuler(m, l.options)).Probe(t.Context(), networkOf(t, m, rows), 200))
	return must(probe.Against(t.Context(), l, i))
}

// checkAims holds a comparison to its truth, and to its promised errors.
func checkAims(t *testing.T, c Comparison, distance, gap float64) {
	t.Helper()
	if math.Abs(c.Distance.Value-distance) > 4*c.Distance.SE || c.Distance.SE > 0.1*distance {
		t.Errorf("the distance is %v, want %v", c.Distance, distance)
	}
	if math.Abs(c.Gap.Value-gap) > 4*c.Gap.SE+1e-5 || c.Gap.SE > 0.05*(math.Abs(gap)+distance*distance) {
		t.Errorf("the gap is %v, want %v", c.Gap, gap)
	}
}

func TestSquareUnitsHaveTheirExactDistanceAndGap(t *testing.T) {
	const dim, time = 5, 0.1
	m := newModel(10_000, dim, square, "x1^2")
	m.Data.Noise = 0.5
	l, target := solve(t, m, time), diagonal(dim, 1, 0)
	var ofLimit mat.Dense
	flow := squareMap(limitStart(dim), time)
	ofLimit.Product(flow, limitStart(dim), flow.T())

	var distanceScores, riskScores []float64
	for m.Seed = range 24 {
		rows := mapped(m, startOf(m), flow)
		s, c := secondMoments(m, rows), against(t, m, rows, l, 0)
		distance, excess := math.Sqrt(squaredDistance(s, &ofLimit)), squaredDistance(s, target)
		checkAims(t, c, distance, excess-squaredDistance(&ofLimit, target))
		if math.Abs(c.Remainder.Value-distance*distance) > 4*c.Remainder.SE {
			t.Errorf("the remainder is %v, want %v", c.Remainder, distance*distance)
		}
		linear := excess - squaredDistance(&ofLimit, target) - distance*distance
		if math.Abs(c.Linear.Value-linear) > 4*c.Linear.SE+1e-5 || c.Linear.SE > gapAim*math.Abs(linear) {
			t.Errorf("the linear part is %v, want %v", c.Linear, linear)
		}
		distanceScores = append(distanceScores, (c.Distance.Value-distance)/c.Distance.SE)
		riskScores = append(riskScores, (c.Risk.Value-excess-0.25)/c.Gap.SE)
	}
	for _, scores := range [][]float64{distanceScores, riskScores} {
		if spread := math.Sqrt(stat.MomentAbout(2, scores, 0, nil)); spread < 0.6 || spread > 1.6 {
			t.Errorf("the errors are %.2f times the standard errors: %.1f", spread, scores)
		}
	}
}

// The limit predicts by a quicker run than gave its risk, and the gap must not inherit that run's error.
func TestTheGapIsAsExactAsTheLimitsRisk(t *testing.T) {
	const dim = 4
	m, target, times := newModel(100, dim, square, "x1^2"), diagonal(dim, 1, 0), []float64{0.1, 0.25, 0.5}
	l := NewLimit(m, must(limit.Solve(t.Context(), m, times, limit.Options{})), Options{})
	onAxes := make([]float64, m.N*m.Width())
	for i := range m.N {
		a, _, w := m.Layout().Split(m.Layout().Row(onAxes, i))
		a[0], w[i%dim] = 1, 1
	}
	for i, time := range times {
		// One particle on each axis gives the limit's very second moments, and so its very risk.
		rows := mapped(m, onAxes, squareMap(limitStart(dim), time))
		got, want := against(t, m, rows, l, i).Risk, squaredDistance(secondMoments(m, rows), target)
		if math.Abs(got.Value-want) > got.SE || got.SE > 1e-6 {
			t.Errorf("at t = %v the risk is %v, want %v", time, got, want)
		}
	}
}

// At the start, ŷ_∞ is ‖x‖/√(2πd) for ReLU, and 0 for erf.
func TestPairKernelsGiveTheDistanceAndGap(t *testing.T) {
	const dim = 3
	meanNorm := 2 * math.Sqrt(2/math.Pi) // of x
	for kind := range pairKernels {
		m := newModel(400, dim, model.Activation{Kind: kind}, string(kind)+"(x1)")
		rows, l := startOf(m), solve(t, m, 0)
		var distance2 float64
		for row := range slices.Chunk(rows, m.Width()) {
			u := m.Layout().W.Of(row)
			for other := range slices.Chunk(rows, m.Width()) {
				v := m.Layout().W.Of(other)
				value, _, _ := pairKernels[kind](floats.Dot(u, v), floats.Dot(u, u), floats.Dot(v, v))
				distance2 += value / float64(m.N*m.N)
			}
			if kind == model.ReLU {
				distance2 += (0.5 - floats.Norm(u, 2)*math.Sqrt(dim)/meanNorm) / math.Pi / float64(m.N)
			}
		}
		risk, _ := pairRisk(m, rows)
		checkAims(t, against(t, m, rows, l, 0), math.Sqrt(distance2), risk-l.Points[0].Risk)
	}
}

func TestATinyExcessOverTheLabelNoiseShows(t *testing.T) {
	for kind := range pairKernels {
		// A few particles are exact, and more are sampled without the noise.
		for n, share := range map[int]float64{8: 1e-3, 100: 0.1} {
			m := newModel(n, 4, model.Activation{Kind: kind}, string(kind)+"(x1)")
			m.Data.Noise = 0.3
			rows := mapped(m, startOf(m), diagonal(4, 0.002, 0.002))
			for i := range n {
				rows[i*m.Width()+m.Layout().W.From] += 1.002
			}
			want, _ := pairRisk(m, rows)
			got := must(must(NewRuler(m, Options{})).Probe(t.Context(), networkOf(t, m, rows), 4000)).Reading().Risk
			if excess := want - 0.09; excess > 1e-5 || !(math.Abs(got.Value-want)+got.SE < share*excess) {
				t.Errorf("%d %s units have the risk %v, want %v", n, kind, got, want)
			}
		}
	}
}

// Far more samples of the network alone are the truth here.
func TestThePairedEstimatesHoldUnderEveryLoss(t *testing.T) {
	for _, loss := range []model.Loss{model.Square, model.Logistic, model.Exponential} {
		m := newModel(128, 3, model.Activation{Kind: model.Tanh}, "sign(x1)")
		m.Loss, m.OutputScale = loss, 2
		m.DataMeans = []model.Mean{{Name: "margin", Formula: "y*prediction"}}
		l := solve(t, m, 0.3)
		l.options.Classes = []float64{-1, 1}
		rows := must(l.Trace(t.Context(), startOf(m)))[0]
		got := against(t, m, rows, l, 0)
		want := must(must(NewRuler(m, l.options)).Probe(t.Context(), networkOf(t, m, rows), 300_000)).Reading()
		for _, pair := range [][2]Estimate{
			{got.Risk, want.Risk}, {got.DataMeans[0], want.DataMeans[0]}, {*got.Accuracy, *want.Accuracy},
		} {
			off := math.Abs(pair[0].Value - pair[1].Value)
			if off > 4*math.Hypot(pair[0].SE, pair[1].SE) || pair[0].SE > 0.5/math.Sqrt(firstSamples-1) {
				t.Errorf("under the loss %q: got %v, want %v", loss, pair[0], pair[1])
			}
		}
	}
}

// Linear units give ŷ_N = ⟨mean w, x⟩, and ŷ_∞ = 0 at the start.
func TestATableIsComparedOnAllItsRows(t *testing.T) {
	m := newModel(100, 2, model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 1}}, "x1")
	x, y := must(m.Samples(samples.Training)).Rows(0, 150)
	m.Data = samples.Law{Kind: samples.File, Dim: 2, Table: &samples.Table{X: x, Y: y}}
	plain := must(model.NewNetwork(m))
	predictions := must(must(NewRuler(m, Options{})).Predict(t.Context(), networkOf(t, m, plain.Rows), x))
	var distance2, risk float64
	for k := range y {
		want := plain.Predict(x[2*k:][:2])
		if math.Abs(predictions[k]-want) > 1e-6 {
			t.Errorf("row %d has the prediction %v, want %v", k, predictions[k], want)
		}
		distance2, risk = distance2+want*want/150, risk+(y[k]-want)*(y[k]-want)/150
	}
	c := against(t, m, plain.Rows, solve(t, m, 0), 0)
	if math.Abs(c.Distance.Value-math.Sqrt(distance2)) > 1e-4 || math.Abs(c.Risk.Value-risk) > 1e-6 {
		t.Errorf("got %+v, want the distance %v and the risk %v", c, math.Sqrt(distance2), risk)
	}
	if c.Distance.SE != 0 || c.Gap.SE != 0 {
		t.Errorf("nothing was sampled, yet got %+v", c)
	}
}

// The labels are noise, so the gap's linear part is large on each row and small on average.
func TestTheGapOverALargeTableIsExactIfThatIsAllowed(t *testing.T) {
	const rows = 5 * UsualSamples
	m := newModel(100, 2, model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 1}}, "0*x1")
	m.Data.Noise = 1
	x, y := must(m.Samples(samples.Training)).Rows(0, rows)
	m.Data = samples.Law{Kind: samples.File, Dim: 2, Table: &samples.Table{X: x, Y: y}}
	plain, l, risk := must(model.NewNetwork(m)), solve(t, m, 0), 0.0
	for k := range y {
		risk += model.Square.At(y[k], plain.Predict(x[2*k:][:2])) / rows
	}
	if c := against(t, m, plain.Rows, l, 0); !(c.gapShortfall() > 1) {
		t.Fatalf("the samples alone give the gap %v", c.Gap)
	}
	l.options.WholeTable = true
	if gap := against(t, m, plain.Rows, l, 0).Gap; gap.SE != 0 || math.Abs(gap.Value+l.Points[0].Risk-risk) > 1e-6 {
		t.Errorf("the gap is %v, want %v", gap, risk-l.Points[0].Risk)
	}
}

// The limit of a wide hypercube averages over rotations, so its Ψ is not that of any one particle.
func TestAWideHypercubeHasTheRiskOfItsCorners(t *testing.T) {
	const dim = 12
	m := newModel(1000, dim, model.Activation{Kind: model.Tanh}, "x1+x1*x2")
	m.Data.Kind, m.Init.A, m.Init.W.Scale = samples.Hypercube, model.Law{Kind: model.Signs, Scale: 1}, 2
	l := NewLimit(m, must(limit.Solve(t.Context(), m, []float64{0}, limit.Options{Tolerance: 1e-3})), Options{})
	if !averagesRotations(m, l.Solution) {
		t.Fatal("the limit keeps every coordinate")
	}
	plain, x, want := must(model.NewNetwork(m)), make([]float64, dim), 0.0
	for corner := range 1 << dim {
		for j := range x {
			x[j] = float64(corner>>j&1*2 - 1)
		}
		want += model.Square.At(x[0]+x[0]*x[1], plain.Predict(x)) / (1 << dim)
	}
	if gap := against(t, m, plain.Rows, l, 0).Gap; math.Abs(gap.Value-(want-2)) > 4*gap.SE {
		t.Errorf("the gap is %v, want %v", gap, want-2)
	}
}

func TestASymmetricStartTiesOnEverySample(t *testing.T) {
	m := newModel(2, 3, model.Activation{Kind: model.Tanh}, "sign(x1)")
	l := solve(t, m, 0)
	l.options.Classes = []float64{-1, 1}
	if got := must(l.Accuracy(t.Context(), 0)); got.Value != 0.5 || got.Error != 0 {
		t.Errorf("the accuracy is %v", got)
	}
}

// At the start ŷ_∞ is 0 but for rounding, whose sign may depend on how many points are predicted at once.
func TestRoundingInTheLimitDoesNotReachANetworksAccuracy(t *testing.T) {
	const dim = 12
	for _, scale := range []float64{0.3, 0.6, 0.9, 1.2} {
		m := newModel(32, dim, model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 1}}, "x1")
		m.Data.Kind, m.Init.W.Scale, m.Temperature = samples.Hypercube, scale, 0.03
		solution := must(limit.Solve(t.Context(), m, []float64{0}, limit.Options{Effort: 0.01}))
		network, x := must(model.NewNetwork(m)), make([]float64, dim)
		var want float64
		for corner := range 1 << dim {
			for j := range x {
				x[j] = float64(1 - 2*(corner>>j&1))
			}
			if network.Predict(x)*x[0] > 0 {
				want += 1. / (1 << dim)
			}
		}
		got := against(t, m, network.Rows, NewLimit(m, solution, Options{Classes: []float64{-1, 1}}), 0).Accuracy
		if math.Abs(got.Value-want) > 4*got.SE || got.SE > 0.05 {
			t.Errorf("at the scale %v the accuracy is %v, want %v", scale, *got, want)
		}
	}
}
