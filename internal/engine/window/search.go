package window

import (
	"math"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/engine/pilot"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

const (
	// labelTolerance is float32's rounding of ŷ, relative to the size of the labels.
	labelTolerance = 1e-6
	// Slopes found under a guess serve for the corrected residuals if the correction moves z by less than mostSway,
	// and ŷ by less than mostCorrection tolerances. That keeps the worst particle well within 10⁻⁴ of its path.
	mostSway       = 3e-5
	mostCorrection = 20
)

// Memory is what a Search carries from one window to the next.
type Memory struct {
	Feedback []int64  `json:"feedback,omitempty"` // what the pilot saw of the block that comes next
	Checks   [2]Trust `json:"checks,omitzero"`    // for tries without a pilot, and with one
}

// Search finds the residuals of one window after another. It has no I/O: the caller has each Guess tried, and gives
// the outcome to Judge.
//
// A step depends only on earlier ones, so each try settles at least one more. The residuals that a try gives are much
// nearer the truth than its guess, the more so once the pilot's response has corrected them. For a whole block they
// are committed untried, if Trust puts their error within the tolerance.
type Search struct {
	Memory
	Guess []float64 // the residuals to try next
	Tries int       // in this window
	// Gap is the last try's largest distance from its guess, which must come within the Tolerance. For the square loss
	// these are distances of labels. For the others, whose residuals fall exponentially, they are relative.
	Gap, FirstGap, Tolerance float64

	model    layout.Layout
	stream   *samples.Stream // for the labels that a forecast needs
	batch    samples.Batch
	forecast pilot.Forecast

	steps           int64
	whole           bool // the window is one whole block
	found, spare    []float64
	errors, scale   float64 // sums of squares: of the last try's distances, and of the scales that Trust got for them
	lastDistanceRMS float64
}

// Verdict is what a try has shown.
type Verdict struct {
	// Commit is the window's residuals, or nil if they are not settled. Tried is the guess under which the
	// engine may keep its slopes, or nil. Both are valid until the next Judge.
	Commit, Tried []float64
	Untried       bool    // Commit differs from the last guess
	LabelError    float64 // measured, or estimated if Untried
	DivergedAt    int64   // the step of the window, from 1, whose prediction is not finite; or 0
}

// NewSearch continues from a memory, which is zero for a new run.
func NewSearch(m layout.Layout, memory Memory) *Search {
	s := &Search{model: m, Memory: memory.Clone()}
	if m.HasPilot() {
		s.stream, _ = m.Samples(samples.Training) // the engine has reported any error
	}
	return s
}

// Clone returns a copy that shares no memory.
func (m Memory) Clone() Memory {
	m.Feedback = append([]int64(nil), m.Feedback...)
	return m
}

// Begin makes the first Guess for the steps from the given one on: the pilot's, or else zeros.
func (s *Search) Begin(step, steps int64) {
	m := s.model
	count := int(steps) * m.BatchSize()
	s.Guess, s.steps, s.Tries = engine.Resized(s.Guess, count), steps, 0
	clear(s.Guess)
	s.whole = steps > 1 && m.RestAfter(step) == step && m.BlockEnd(step) == step+steps
	if !s.whole {
		s.Feedback = s.Feedback[:0]
	}
	s.forecast.Read(s.Feedback, m, count)
	s.Feedback = s.Feedback[:0]
	if !s.piloted() {
		return
	}
	s.stream.Fill(&s.batch, step*int64(m.BatchSize()), count)
	for k, prediction := range s.forecast.Predictions {
		if residual := m.Loss.Residual(s.batch.Y[k], prediction); finite(residual) {
			s.Guess[k] = residual
		}
	}
}

func (s *Search) piloted() bool { return len(s.forecast.Predictions) > 0 && s.stream != nil }

func finite(residual float64) bool { return math.Abs(residual) <= math.MaxFloat32 }

// Judge takes the outcome of trying the Guess. Unless that settles the window, it makes the next Guess.
func (s *Search) Judge(out *engine.Outcome) Verdict {
	s.Tries++
	s.found = engine.Resized(s.found, len(s.Guess))
	if s.Tries == 1 {
		s.Tolerance = labelTolerance * rootMeanSquare(out.Labels)
	}
	if diverged := s.compare(out); diverged > 0 {
		return Verdict{DivergedAt: diverged}
	}
	if s.Tries == 1 {
		s.FirstGap = s.Gap
	}
	var verdict Verdict
	switch {
	case int64(s.Tries) >= s.steps:
		verdict.Commit = s.found // every residual that it depends on was exact
	case s.whole && !math.IsInf(s.Gap, 0):
		verdict = s.judgeBlock(out)
	case s.Gap <= s.Tolerance:
		verdict = Verdict{Commit: s.Guess, LabelError: s.Gap}
	}
	if verdict.Commit == nil {
		s.Guess, s.found = s.found, s.Guess
		return verdict
	}
	if s.whole {
		s.Feedback = append(s.Feedback, out.Feedback...)
	}
	// The next Begin must not write over what the engine has yet to get.
	s.Guess, s.spare = s.spare, s.Guess
	return verdict
}

// compare finds the residuals that a try gave, and their distances from its guess.
func (s *Search) compare(out *engine.Outcome) (divergedAt int64) {
	m := s.model
	s.Gap, s.errors = 0, 0
	for k, guessed := range s.Guess {
		prediction := out.Prediction(k, m.Model)
		residual := m.Loss.Residual(out.Labels[k], prediction)
		if !finite(residual) {
			// A wrong guess may blow up what follows it, so only a settled past proves divergence.
			if step := k / m.BatchSize(); step < s.Tries || s.Gap <= s.Tolerance {
				return int64(step) + 1
			}
			clear(s.found[k:])
			s.Gap, s.scale, s.lastDistanceRMS = math.Inf(1), 0, 0
			return 0
		}
		s.found[k] = residual
		distance := math.Abs(residual - guessed)
		if m.Loss != model.Square && distance > 0 {
			distance /= max(math.Abs(residual), math.Abs(guessed))
		}
		s.errors += float64(distance * distance)
		if distance > s.Gap {
			s.Gap = distance
		}
	}
	return 0
}

// judgeBlock settles a whole block on its guess, or on the correction of that.
func (s *Search) judgeBlock(out *engine.Outcome) Verdict {
	trust := &s.Checks[0]
	if s.piloted() {
		trust = &s.Checks[1]
	}
	if s.Tries > 1 && s.scale > 0 {
		trust.learn(s.errors, s.scale)
	}
	if s.Gap <= s.Tolerance {
		return Verdict{Commit: s.Guess, LabelError: s.Gap}
	}
	largest := s.correct(out)
	estimate := trust.estimate(largest, s.piloted())
	if !(largest > 0 && estimate <= s.Tolerance) || !trust.spend() {
		return Verdict{}
	}
	verdict := Verdict{Commit: s.found, Untried: true, LabelError: estimate}
	change := 0.0
	for k, guessed := range s.Guess {
		change += float64((s.found[k] - guessed) * (s.found[k] - guessed))
	}
	change = math.Sqrt(change / float64(len(s.Guess)))
	if s.forecast.Sway*change <= mostSway && largest <= mostCorrection*s.Tolerance {
		verdict.Tried = s.Guess
	}
	return verdict
}

// correct improves the residuals that were found, if there is a pilot. For each it finds a scale to which its error
// is about proportional, and returns the largest, or 0 if there are none.
func (s *Search) correct(out *engine.Outcome) (largest float64) {
	if s.piloted() {
		return s.respond(out)
	}
	// Each try shrinks the distances by about as much as the one before.
	count := float64(len(s.Guess))
	distance := math.Sqrt(s.errors / count)
	if s.Tries > 1 && s.lastDistanceRMS > 0 {
		largest = distance * distance / s.lastDistanceRMS
	}
	s.lastDistanceRMS, s.scale = distance, count*largest*largest
	return largest
}

// respond moves each prediction by its response to the changes of the earlier residuals, which solves the triangle
// (I + K)(r − g) = r′ − g. A settled past changes nothing, and so stays settled. The error is that of K, so its scale
// is the size of the terms.
func (s *Search) respond(out *engine.Outcome) (largest float64) {
	m := s.model
	s.scale = 0
	for k := range s.found {
		var shift, squares float64
		for l, response := range s.forecast.Response(k) {
			term := float64(response * (s.found[l] - s.Guess[l]))
			shift += term
			squares += float64(term * term)
		}
		corrected := m.Loss.Residual(out.Labels[k], float64(out.Prediction(k, m.Model))+shift)
		if !finite(corrected) { // with unstable steps the correction may run away
			s.scale = 0
			return 0
		}
		s.found[k] = corrected
		s.scale += squares
		largest = max(largest, squares)
	}
	return math.Sqrt(largest)
}

func rootMeanSquare(values []float64) float64 {
	total := 0.0
	for _, value := range values {
		total += float64(value * value)
	}
	return math.Sqrt(total / float64(len(values)))
}
