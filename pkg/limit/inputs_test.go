package limit

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/pkg/model"
)

// squareWave is ∫₀ᵗ 1 + sign(sin ks) ds.
func squareWave(k, t float64) float64 {
	periods := math.Floor(k * t / (2 * math.Pi))
	return 2 * (periods*math.Pi + min(k*t-2*math.Pi*periods, math.Pi)) / k
}

func TestTheClockResolvesAnySchedule(t *testing.T) {
	for schedule, want := range map[string]func(t float64) float64{
		"1+sign(sin(5000*t))":          func(t float64) float64 { return squareWave(5000, t) },
		"1+cos(20000*t)":               func(t float64) float64 { return t + math.Sin(20000*t)/20000 },
		"1+sign(t-1e-7)":               func(t float64) float64 { return 2 * (t - 1e-7) },
		"t^(-0.9)":                     func(t float64) float64 { return 10 * math.Pow(t, 0.1) },
		"sqrt(1-t)":                    func(t float64) float64 { return (1 - math.Pow(1-t, 1.5)) / 1.5 },
		"1+1e5*exp(-1e12*(t-0.3)^2)":   func(t float64) float64 { return t + math.SqrtPi/10 },
		"1+1e4*relu(1-1e5*abs(t-0.3))": func(t float64) float64 { return t + 0.1 },
		"2+sign((t-0.3)*(0.30001-t))":  func(t float64) float64 { return t + 2e-5 },
		"1e5/(1+(1e6*(t-0.3))^2)": func(t float64) float64 {
			return (math.Atan(1e6*(t-0.3)) + math.Atan(3e5)) / 10
		},
	} {
		c := must(newClock(&model.Model{Schedule: schedule}, []float64{0, 0.7, 1}))
		for _, time := range []float64{0.55, 0.7, 1} {
			near(t, fmt.Sprint(schedule, " up to ", time), c.u.at(time), want(time), 1e-10)
		}
	}
	_, err := newClock(&model.Model{Schedule: "1+sin(1e9*t)"}, []float64{1})
	if !strings.Contains(fmt.Sprint(err), "changes too often") {
		t.Errorf("a schedule of 10⁸ periods gave %v", err)
	}
}

// Format 2 stored limits under schedules that are now refused.
func TestALimitLoadsThoughItsScheduleIsTooFast(t *testing.T) {
	s := solve(t, newModel(gaussian(3, "x1"), linear, "w", 1), []float64{1}, Options{})
	s.model.Schedule = "1+sin(1e7*t)"
	if _, err := Load(must(s.MarshalBinary()), Options{}); err != nil {
		t.Error(err)
	}
}

// With σ(z) = z and y = x1, the risk is e⁻⁴ᵘ.
func TestAFastSchedule(t *testing.T) {
	m := newModel(gaussian(3, "x1"), linear, "w", 1)
	m.Schedule = "1+sign(sin(5000*t))"
	covers(t, solve(t, m, []float64{1}, Options{}), [][]float64{{math.Exp(-4 * squareWave(5000, 1))}}, 0, 1e-6)
}

// Then w is an Ornstein–Uhlenbeck process, whose variance is an integral over the past temperatures.
func TestTemperaturesThatChangeFast(t *testing.T) {
	const decay, end, points = 0.5, 2, 2_000_000
	u := func(t float64) float64 { return t + math.Sin(5*t)/5 }
	for _, c := range []struct {
		cooling, train string
		dim            int
		tolerance      float64
	}{
		{"0.1*(1 + sign(t - 1.9))", "w", 6, 1e-5},
		{"0.1*(1 + sign(t - 1.9))", "w", 1, 1e-6},
		{"0.1*(1 + sign(sin(1000*pi*t)))", "w", 1, 1e-6},
		{"0.1*(1 + cos(200*t))", "w", 1, 1e-6},
		{"30*exp(-1e6*(t - 1.503)^2)", "w", 1, 1e-6},
		{"30*exp(-1e6*(t - 1.503)^2)", "bw", 4, 1e-2},
	} {
		m := newModel(gaussian(c.dim, "x1"), linear, c.train, 1, withNoise(decay, 1))
		m.Cooling, m.Schedule = c.cooling, "1 + cos(5*t)"
		tau, spread := must(m.Tau()), math.Exp(-4*decay*u(end))
		for i := range points {
			s := end * (float64(i) + 0.5) / points
			spread += 4 * float64(c.dim) * tau(s) * (1 + math.Cos(5*s)) * math.Exp(4*decay*(u(s)-u(end))) * end / points
		}
		mean := (1 - math.Exp(-2*(1+decay)*u(end))) / (1 + decay)
		s := solve(t, m, []float64{end}, Options{Tolerance: c.tolerance})
		covers(t, s, [][]float64{{(1 - mean) * (1 - mean)}, nil, {mean*mean + spread}}, 1e-9, c.tolerance)
	}
}

// bumpMean is E exp(−k(g − c)²) for a standard normal g.
func bumpMean(k, c float64) float64 { return math.Exp(-k*c*c/(1+2*k)) / math.Sqrt(1+2*k) }

// At the start ŷ = 0, so the risk is E y².
func TestNarrowFeaturesOfATarget(t *testing.T) {
	withX1 := func(k, c float64) float64 { return 1 + bumpMean(2*k, c) + 2*bumpMean(k, c)*2*k*c/(1+2*k) }
	band := (math.Erf(0.51/math.Sqrt2) - math.Erf(0.5/math.Sqrt2)) / 2
	for _, c := range []struct {
		target        string
		unit          model.Activation
		want, ceiling float64
	}{
		{"x1+exp(-1000*x1^2)", tanh, withX1(1000, 0), 1e-6},
		{"exp(-200*(x1-0.5)^2)", tanh, bumpMean(400, 0.5), 1e-6},
		{"x1+exp(-1e8*(x1-0.5)^2)", tanh, withX1(1e8, 0.5), 1e-6},
		{"x1+exp(-1e8*(x2-0.5)^2)", tanh, 1 + bumpMean(2e8, 0.5), 1e-6},
		{"x1+100*exp(-1000*(x1^2+(x2-1)^2))", tanh, 1 + 1e4*bumpMean(2000, 0)*bumpMean(2000, 1), 1e-6},
		{"x1+exp(-500*(x1+x2)^2)", linear, 1 + bumpMean(2000, 0), 1e-6},
		{"x1*x2+exp(-1000*x3^2)", linear, 1 + bumpMean(2000, 0), 1e-6},
		{"x1+100*exp(-300*(x1^2+x2^2+x3^2))", linear, 1 + 1e4*math.Pow(bumpMean(600, 0), 3), 1e-6},
		{"1+sign((x1-0.5)*(0.51-x1))", tanh, 4 * band, 1e-6},
		{"1+sign(1e-3-x1^2-x3^2)", linear, -4 * math.Expm1(-1e-3/2), 1e-4},
		// In so many directions the data are sampled, and the samples may all miss the bump.
		{"x1*x2*x3*x4+100*exp(-50*(x5^2+x6^2+x7^2))", tanh, 1 + 1e4*math.Pow(bumpMean(100, 0), 3), 1000},
		{"sin(300*x1)", tanh, 0.5, 1e-6},
		{"sin(1e7*x1)", linear, 0.5, 10}, // too fine to resolve, which the error must say
	} {
		s := solve(t, newModel(gaussian(8, c.target), c.unit, "w", 1), []float64{0}, Options{Effort: 0.1})
		covers(t, s, [][]float64{{c.want}}, 0, c.ceiling)
	}
}

// A linear unit learns the part of the target along x1, at the rate 2.
func TestANarrowBumpIsLearnt(t *testing.T) {
	const k, c = 1e6, 0.5
	slope, times := 100*bumpMean(k, c)*2*k*c/(1+2*k), []float64{0, 1}
	s := solve(t, newModel(gaussian(3, "100*exp(-1e6*(x1-0.5)^2)"), linear, "w", 1), times, Options{})
	risk := each(times, func(t float64) float64 { return 1e4*bumpMean(2*k, c) + slope*slope*math.Expm1(-4*t) })
	w1 := each(times, func(t float64) float64 { return -slope * math.Expm1(-2*t) })
	covers(t, s, wantRiskAndW1(risk, w1), 0, 1e-6)
}

// With w = ±1, ŷ is the even part of the unit.
func TestANarrowFeatureOfAUnit(t *testing.T) {
	m := newModel(gaussian(1, "1"), typed("z+exp(-1000*z^2)"), "w", 1, onSphere)
	s := solve(t, m, []float64{0}, Options{})
	covers(t, s, [][]float64{{1 - 2*bumpMean(1000, 0) + bumpMean(2000, 0)}}, 0, 2e-2)
}
