package engine

import (
	"errors"
	"fmt"
	"math"

	"github.com/meanfield/meanfield/pkg/model"
)

// A target, a schedule and a temperature are formulas, so they can fail at any sample or step. Every engine checks them
// as it comes to them.

// ErrNotAtStop refuses to read the particles between two stops.
var ErrNotAtStop = errors.New("the particles can be read only at a stop")

// ErrClosed refuses any call after Close.
var ErrClosed = errors.New("the shard is closed")

// CheckLabels reports a label that the model cannot be trained on. The labels are those of the samples from first on.
func CheckLabels(m *model.Model, first int64, labels []float64) error {
	signs := m.Loss == model.Logistic || m.Loss == model.Exponential
	for k, y := range labels {
		if !(math.Abs(y) <= math.MaxFloat32) {
			sample := first + int64(k/m.Outputs())
			return fmt.Errorf("the target is %v at sample %d: it must be finite for every x", y, sample)
		}
		if signs && math.Abs(y) != 1 {
			return fmt.Errorf("the %s loss needs labels of −1 and +1, and sample %d has %v", m.Loss, first+int64(k), y)
		}
	}
	return nil
}

// CheckStepSize reports why a step, counted from 0, cannot have the size ε·ξ.
func CheckStepSize(m *model.Model, step int64, size float64) error {
	if !(size >= 0 && size <= math.MaxFloat32) {
		return fmt.Errorf("the schedule gives step %d the size %v: it must be finite and not negative", step+1, size)
	}
	if m.Sphere > 0 && 2*m.Decay*m.GroupRates().W*size >= 1 {
		return fmt.Errorf("decay takes all of w at step %d, which leaves it no place on the sphere", step+1)
	}
	return nil
}

// CheckTemperature reports why a step, counted from 0, cannot have the temperature τ.
func CheckTemperature(step int64, tau float64) error {
	if !(tau >= 0 && tau <= math.MaxFloat32) {
		return fmt.Errorf("the temperature is %v at step %d: it must be finite and not negative", tau, step+1)
	}
	return nil
}

// CheckEvaluate reports why no engine can evaluate these held-out samples.
func CheckEvaluate(first, count int) error {
	const most = 1 << 21
	if first < 0 || first > math.MaxInt32 || count < 0 || count > most {
		return fmt.Errorf("cannot evaluate %d held-out samples from %d: the limit is %d at a time", count, first, most)
	}
	return nil
}
