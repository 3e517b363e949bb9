package ode

import (
	"context"
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

func TestOrdersOfConvergence(t *testing.T) {
	logistic := func(y, dy []float64) { dy[0] = y[0] * (1 - y[0]) }
	exact := func(u float64) float64 { return 1 / (1 + 9*math.Exp(-u)) }
	for _, c := range []struct {
		scheme     Scheme
		end, dense float64 // the orders of one step's error
	}{{Smooth, 6, 5}, {Rough, 4, 4}, {chebyshev(7), 3, 3}} {
		errorsOf := func(h float64) (end, dense float64) {
			s := Stepper{Job: work.NewJob(t.Context(), 1)}
			s.Reset(logistic, []float64{0.1})
			s.Try(logistic, Step{c.scheme, 0, h})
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

type counted struct {
	slope Slope
	calls int
}

func (c *counted) Slope(y, dy []float64) { c.calls++; c.slope(y, dy) }
func (c *counted) Size(y, change []float64) float64 {
	return floats.Norm(change, 2) / max(1, floats.Norm(y, 2))
}
func (c *counted) Err() error { return nil }

func drive(system *counted, y []float64, end float64) ([]float64, error) {
	d := Driver{Control: Control{Smooth, 1e-6, 2}, System: system, End: end}
	d.Job = work.NewJob(context.Background(), 1)
	for d.Reset(system.Slope, y); d.U < end; d.Accept() {
		if _, err := d.Advance(); err != nil {
			return nil, err
		}
	}
	return d.Y, nil
}

func TestStiffSystemIsCheap(t *testing.T) {
	system := &counted{slope: func(y, dy []float64) { dy[0], dy[1] = -y[0], 1e6*(y[0]-y[1]) }}
	y, err := drive(system, []float64{1, 0}, 1)
	// Within its stability the fifth-order scheme would need 1.8 million evaluations.
	if err != nil || math.Abs(y[1]-math.Exp(-1)) > 1e-4 || system.calls > 30_000 {
		t.Errorf("y = %v after %d evaluations: %v", y, system.calls, err)
	}
}

func TestBlowUp(t *testing.T) {
	system := &counted{slope: func(y, dy []float64) { dy[0] = y[0] * y[0] }}
	if _, err := drive(system, []float64{1}, 2); !errors.Is(err, ErrBlowUp) {
		t.Errorf("got %v", err)
	}
}
