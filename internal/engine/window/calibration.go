package window

import "math"

const (
	firstChecks   = 2  // before any block goes unchecked
	mostUnchecked = 64 // blocks in a row; the first runs are shorter
	checkMemory   = 8  // checks
	worstMemory   = 500
	gainMemory    = 16 // blocks
)

// margin is the safety factor by which an estimate exceeds the typical error. It is at least least, and at least
// beyondWorst times the worst ratio that a check has found.
type margin struct{ least, beyondWorst float64 }

// With a pilot, each residual has its own error indicator, and its error over that is nearly normal. Without one, a
// block has a single indicator, and rare samples of large norm give the errors a long tail, so the margin is wider.
var (
	pilotMargin     = margin{least: 5, beyondWorst: 1}
	unpilotedMargin = margin{least: 12, beyondWorst: 3}
)

// Calibration estimates the error of residuals that were not tried. The Search has an error indicator, called the
// scale, which is proportional to that error with an unknown factor. A check is a further try that measures the true
// error. Calibration learns the factor from the checks, and demands one from time to time.
type Calibration struct {
	Errors    float64 `json:"errors"` // running sums of squares, of the errors and of their scales
	Scales    float64 `json:"scales"`
	Worst     float64 `json:"worst"` // ratio of an error to the typical one for its scale
	Checks    int     `json:"checks"`
	Unchecked int     `json:"unchecked"` // blocks since the last check
}

// spread is the maximum and the sum of squares of a number over the samples of a block.
type spread struct{ largest, squares float64 }

func (s *spread) add(value float64) {
	s.squares += float64(value * value)
	if value > s.largest {
		s.largest = value
	}
}

// learn takes measured errors, and the scales that they had. Errors below the floor are mostly rounding.
func (t *Calibration) learn(errors, scales spread, floor float64) {
	if total := errors.squares + scales.squares; math.IsInf(total, 0) || math.IsNaN(total) {
		return
	}
	t.Worst -= t.Worst / worstMemory
	if t.ready() && t.Errors > 0 && errors.largest > floor {
		const absurd = 1e6 // and still a number that JSON holds
		t.Worst = max(t.Worst, min(errors.largest/t.typical(scales.largest), absurd))
	}
	const kept = 1 - 1.0/checkMemory
	t.Errors, t.Scales = float64(kept*t.Errors)+errors.squares, float64(kept*t.Scales)+scales.squares
	t.Checks, t.Unchecked = min(t.Checks+1, checkMemory), 0
}

func (t *Calibration) typical(scale float64) float64 { return math.Sqrt(t.Errors/t.Scales) * scale }

func (t *Calibration) ready() bool { return t.Checks >= firstChecks }

// estimate bounds an error of this scale, once there have been enough checks.
func (t *Calibration) estimate(scale float64, m margin) float64 {
	return max(m.least, m.beyondWorst*t.Worst) * t.typical(scale)
}

// skipCheck says whether one more block may go unchecked, and counts it.
func (t *Calibration) skipCheck() bool {
	const shortestRun = mostUnchecked / 4
	if !t.ready() || t.Unchecked >= min(shortestRun<<(t.Checks-firstChecks), mostUnchecked) {
		return false
	}
	t.Unchecked++
	return true
}
