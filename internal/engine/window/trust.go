package window

import "math"

const (
	firstChecks   = 2  // before any block goes unchecked
	mostUnchecked = 64 // blocks in a row; the first runs are shorter
	checkMemory   = 8  // checks

	// An estimate is so many times the root mean square error. A pilot's errors are nearly normal, given their scales.
	// Without one, a block has a single rough scale.
	pilotMargin = 5
	plainMargin = 12
)

// Trust estimates the error of residuals that were not tried. The Search has a scale for that error, and Trust learns
// the factor between the two whenever a further try measures it. It sees to it that one does from time to time.
type Trust struct {
	Errors    float64 `json:"errors"` // running sums of squares
	Scales    float64 `json:"scales"`
	Checks    int     `json:"checks"`
	Unchecked int     `json:"unchecked"` // blocks since the last check
}

func (t *Trust) learn(errors, scales float64) {
	if math.IsInf(errors+scales, 0) || math.IsNaN(errors+scales) {
		return
	}
	const kept = 1 - 1.0/checkMemory
	t.Errors, t.Scales = float64(kept*t.Errors)+errors, float64(kept*t.Scales)+scales
	t.Checks, t.Unchecked = min(t.Checks+1, checkMemory), 0
}

// estimate bounds an error of this scale.
func (t *Trust) estimate(scale float64, piloted bool) float64 {
	if t.Checks < firstChecks {
		return math.Inf(1)
	}
	margin := float64(plainMargin)
	if piloted {
		margin = pilotMargin
	}
	return margin * math.Sqrt(t.Errors/t.Scales) * scale
}

// spend says whether one more block may go unchecked, and counts it.
func (t *Trust) spend() bool {
	const shortestRun = mostUnchecked / 4
	if t.Unchecked >= min(shortestRun<<(t.Checks-firstChecks), mostUnchecked) {
		return false
	}
	t.Unchecked++
	return true
}
