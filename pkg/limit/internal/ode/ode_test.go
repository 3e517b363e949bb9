package ode

import (
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

func TestOrdersOfConvergence(t *testing.T) {
	logistic := func(_ float64, y, dy []float64) { dy[0] = y[0] * (1 - y[0]) }
	exact := func(u float64) float64 { return 1 / (1 + 9*math.Exp(-u)) }
	for _, c := range []struct {
		scheme     Scheme
		end, dense float64 // the orders of one step's error
	}{{FifthOrder, 6, 5}, {ThirdOrder, 4, 4}, {chebyshev(7), 3, 3}} {
		errorsOf := func(h float64) (end, dense float64) {
			s := Stepper{Job: work.NewJob(t.Context(), 1), Slope: logistic}
			s.Reset(0, []float64{0.1})
			s.Try(Step{c.scheme, 0, h})
			return math.Abs(s.Next[0] - exact(h)), math.Abs(s.At(0.4 * h)[0] - exact(0.4*h))
		}
		end, dense := errorsOf(0.04)
		halfEnd, halfDense := errorsOf(0.02)
		if got := math.Log2(end / halfEnd); math.Abs(got-c.end) > 0.3 {
			t.Errorf("order %.2f at the end, want %g", got, c.end)
		}
		if got := math.Log2(dense / halfDense); math.Abs(got-c.dense) > 0.3 {
			t.Errorf("order %.2f within, want %g", got, c.dense)
		}
	}
}

// A state whose slope is 1 is the time itself, so it shows where each stage stands.
func TestEachStageIsGivenItsOwnTime(t *testing.T) {
	for _, scheme := range []Scheme{FifthOrder, ThirdOrder, chebyshev(7)} {
		s := Stepper{Job: work.NewJob(t.Context(), 1)}
		s.Slope = func(u float64, y, dy []float64) {
			if math.Abs(u-y[0]) > 1e-13 {
				t.Errorf("%v: the stage at %v is given the time %v", scheme, y[0], u)
			}
			dy[0] = 1
		}
		s.Reset(2, []float64{2})
		s.Try(Step{scheme, 2, 2.5})
	}
}

// drive integrates to the end, and counts the slopes that this takes.
func drive(t *testing.T, slope Slope, y []float64, end float64) (last []float64, calls int, err error) {
	t.Helper()
	d := Driver{Control: Control{FifthOrder, 1e-6, 2}, End: end}
	d.Job = work.NewJob(t.Context(), 1)
	d.Size = func(y, change []float64) float64 { return floats.Norm(change, 2) / max(1, floats.Norm(y, 2)) }
	d.Slope = func(u float64, y, dy []float64) {
		calls++
		slope(u, y, dy)
	}
	for d.Reset(0, y); d.U < end; d.Accept() {
		if _, err := d.Advance(); err != nil {
			return nil, calls, err
		}
	}
	return d.Y, calls, nil
}

func TestStiffSystemIsCheap(t *testing.T) {
	stiff := func(_ float64, y, dy []float64) { dy[0], dy[1] = -y[0], 1e6*(y[0]-y[1]) }
	y, calls, err := drive(t, stiff, []float64{1, 0}, 1)
	// Within its stability the fifth-order scheme would need 1.8 million evaluations.
	if err != nil || math.Abs(y[1]-math.Exp(-1)) > 1e-4 || calls > 30_000 {
		t.Errorf("y = %v after %d evaluations: %v", y, calls, err)
	}
}

func TestBlowUp(t *testing.T) {
	square := func(_ float64, y, dy []float64) { dy[0] = y[0] * y[0] }
	if _, _, err := drive(t, square, []float64{1}, 2); !errors.Is(err, ErrBlowUp) {
		t.Errorf("got %v", err)
	}
}
