package window

import (
	"cmp"
	"math"

	"github.com/meanfield/meanfield/internal/engine"
)

const (
	// Slopes found under a guess serve for the corrected residuals if the correction moves z by less than mostShiftOfZ,
	// and ŷ by less than mostCorrection tolerances. That keeps the worst particle well within 10⁻⁴ of its path.
	mostShiftOfZ   = 3e-5
	mostCorrection = 20

	roundingShare = 1.0 / 16 // of the tolerance
)

// updateBlock settles a whole block on its guess, or on the correction of that.
func (s *Search) updateBlock(out *engine.Outcome) Result {
	calibration, margin := &s.Unpiloted, unpilotedMargin
	if s.piloted() {
		calibration, margin = &s.Piloted, pilotMargin
	}
	if s.Tries > 1 && s.scales.squares > 0 {
		calibration.learn(s.distances, s.scales, roundingShare*s.Tolerance)
	}
	if s.Gap <= s.Tolerance {
		return Result{Commit: s.Guess, LabelError: s.Gap}
	}
	if s.piloted() {
		s.scales = s.respond(out)
	} else {
		s.scales = s.extrapolate()
	}
	jump := s.jump()
	estimate := max(calibration.estimate(s.scales.largest, margin), jump)
	if s.scales.largest == 0 || !(jump <= s.Tolerance) || (calibration.ready() && !(estimate <= s.Tolerance)) {
		return Result{}
	}
	if !calibration.skipCheck() {
		s.checked = true
		return Result{}
	}
	result := Result{Commit: s.found, LabelError: estimate}
	var changes spread
	for k, guessed := range s.Guess {
		changes.add(s.found[k] - guessed)
	}
	if s.forecast.Sensitivity*s.rootMeanSquare(changes) <= mostShiftOfZ && s.scales.largest <= mostCorrection*s.Tolerance {
		result.Tried = s.Guess
	}
	return result
}

// jump is the error if the correction takes one particle past a kink. However small a correction is, it may.
func (s *Search) jump() float64 {
	if s.model.Kink() == 0 {
		return 0
	}
	var residuals spread
	for _, r := range s.found {
		residuals.add(r)
	}
	return s.forecast.Jump * s.rootMeanSquare(residuals)
}

func (s *Search) rootMeanSquare(of spread) float64 {
	return math.Sqrt(of.squares / float64(len(s.Guess)))
}

// respond moves each prediction by its response to the changes of the earlier residuals, which solves the triangle
// (I + K)(r − g) = r′ − g. A settled past changes nothing, and so stays settled. The error that remains is that of K,
// so its scale is the size of the terms.
func (s *Search) respond(out *engine.Outcome) (scales spread) {
	m := s.model
	for k := range s.found {
		var shift, squares float64
		for l, response := range s.forecast.Response(k) {
			term := float64(response * (s.found[l] - s.Guess[l]))
			shift += term
			squares += float64(term * term)
		}
		corrected := m.Loss.Residual(out.Labels[k], float64(out.Prediction(k, m.Model))+shift)
		if !finite(corrected) { // with unstable steps the correction may run away
			return spread{}
		}
		s.found[k] = corrected
		scales.add(math.Sqrt(squares))
	}
	return scales
}

// extrapolate gives the scale of the next try's distances, since each try shrinks them by about as much as the last.
// One block may gain much by luck, so what blocks usually gain counts too.
func (s *Search) extrapolate() spread {
	before := s.lastDistance
	s.lastDistance = s.rootMeanSquare(s.distances)
	if s.Tries == 1 || before == 0 {
		return spread{}
	}
	scale := before
	for i, distance := range [len(s.Gains)]float64{s.Gap, s.lastDistance} {
		gain := min(distance/before, 1)
		square := float64(gain * gain)
		if s.Tries == 2 {
			usual := cmp.Or(s.Gains[i], square)
			s.Gains[i] = usual + float64((square-usual)/gainMemory)
		}
		scale *= math.Sqrt(square + s.Gains[i])
	}
	return spread{largest: scale, squares: float64(len(s.Guess)) * scale * scale}
}
