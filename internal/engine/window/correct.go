package window

import (
	"cmp"
	"math"

	"github.com/meanfield/meanfield/internal/engine"
)

const (
	// The engine may reuse the σ and σ′ that it found under a guess, if the correction of that guess moves z by less
	// than mostShiftOfZ, and ŷ by less than mostCorrection tolerances. That keeps the worst particle's error well below
	// 10⁻⁴ of the distance moved.
	mostShiftOfZ   = 3e-5
	mostCorrection = 20

	roundingShare = 1.0 / 16 // an error below this share of the tolerance is mostly rounding
)

// updateBlock is Update for a window of one whole block. It commits the guess if the try has confirmed it, or else the
// corrected residuals if their estimated error is within the tolerance. An empty Result asks for another try.
func (s *Search) updateBlock(out *engine.Outcome) Result {
	calibration, margin := &s.Unpiloted, unpilotedMargin
	if s.piloted() {
		calibration, margin = &s.Piloted, pilotMargin
	}
	if s.Tries > 1 && s.scales.squares > 0 {
		calibration.learn(s.distances, s.scales, roundingShare*s.Tolerance)
	}
	// An exact try has served as a check too. In a block of two or three steps it may be the only check there is.
	if s.exact() {
		return Result{Commit: s.found}
	}
	if s.Gap <= s.Tolerance {
		return Result{Commit: s.Guess, LabelError: s.Gap}
	}
	if s.piloted() {
		s.scales = s.newtonStep(out)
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
	if s.model.Outputs() > 1 {
		return result // the history holds ⟨a,r⟩, so no other r can reweight it
	}
	var changes spread
	for k, guessed := range s.Guess {
		changes.add(s.found[k] - guessed)
	}
	shiftOfZ := s.forecast.Sensitivity * s.rootMeanSquare(changes)
	if shiftOfZ <= mostShiftOfZ && s.scales.largest <= mostCorrection*s.Tolerance {
		result.Tried = s.Guess
	}
	return result
}

// jump is the error in ŷ if the correction takes one particle past a kink. Even the smallest correction may do so, and
// no linear estimate shows it.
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

// rootMeanSquare is over the window's samples. If a sample gave a number for each output, it is that of their norms.
func (s *Search) rootMeanSquare(of spread) float64 { return math.Sqrt(of.squares / s.samples()) }

// newtonStep corrects the residuals r′ that the try of a guess g gave, using the pilot's Jacobian K. It solves (I +
// K)(r − g) = r′ − g for r by forward substitution, since K is strictly lower triangular. Steps whose earlier residuals
// were already right are left as they are. Only a model with one output has a pilot.
//
// The error that remains comes from the sampling error of K. So the error indicator of each residual is the norm of the
// terms of its correction.
func (s *Search) newtonStep(out *engine.Outcome) (scales spread) {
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

// extrapolate gives the error indicator if there is no pilot. It assumes that the next try would shrink the distance
// between guess and outcome by the same factor as the last one did. One block may have a small factor by luck, so the
// usual factor of earlier blocks is added in.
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
	return spread{largest: scale, squares: s.samples() * scale * scale}
}
