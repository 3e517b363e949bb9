package window

import "math"

const (
	firstChecks   = 2  // before any block goes unchecked
	mostUnchecked = 64 // blocks in a row; the first runs are shorter
	checkMemory   = 8  // checks
	worstMemory   = 500
	gainMemory    = 16 // blocks
)

// margin is how far an estimate lies above the typical error: at least so many times, and so many times the worst
// that a check has found.
type margin struct{ least, beyondWorst float64 }

// A pilot's errors are nearly normal, given their scales. Without one, a block has one rough scale, and rare samples
// of large norm give the errors a long tail.
var (
	pilotMargin     = margin{least: 5, beyondWorst: 1}
	unpilotedMargin = margin{least: 12, beyondWorst: 3}
)

// Calibration estimates the error of residuals that were not tried. The Search has a scale for that error, and Calibration learns
// the factor between the two whenever a further try measures it. It sees to it that one does from time to time.
type Calibration struct {
	Errors    float64 `json:"errors"` // running sums of squares
	Scales    float64 `json:"scales"`
	Worst     float64 `json:"worst"` // error, over the typical one for its scale
	Checks    int     `json:"checks"`
	Unchecked int     `json:"unchecked"` // blocks since the last check
}

// spread describes a number for each sample of a block.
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

// estimate bounds an error of this scale, once the trust is ready.
func (t *Calibration) estimate(scale float64, m margin) float64 {
	return max(m.least, m.beyondWorst*t.Worst) * t.typical(scale)
}

// spend says whether one more block may go unchecked, and counts it.
func (t *Calibration) skipCheck() bool {
	const shortestRun = mostUnchecked / 4
	if !t.ready() || t.Unchecked >= min(shortestRun<<(t.Checks-firstChecks), mostUnchecked) {
		return false
	}
	t.Unchecked++
	return true
}
