package window

import (
	"math"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/engine/pilot"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// labelTolerance is float32's rounding of ŷ, relative to the size of the labels.
const labelTolerance = 1e-6

// Memory is what a Search carries from one window to the next. It is stored in checkpoints.
type Memory struct {
	Feedback  []int64     `json:"feedback,omitempty"` // the pilot's forecast of the next block
	Piloted   Calibration `json:"piloted,omitzero"`
	Unpiloted Calibration `json:"plain,omitzero"`
	// Gains is the usual contraction factor of a block's second try, squared: for the largest distance between guess
	// and outcome, and for the root mean square.
	Gains [2]float64 `json:"gains,omitzero"`
}

// Search finds the residuals of one window after another. It has no I/O: the caller has the engine try each Guess, and
// gives the outcome to Update.
//
// A try maps guessed residuals g to the residuals r′ = F(g) that the network has if it is trained with g. SGD's own
// residuals are the fixed point of F. Step k depends only on earlier steps, so after n tries the first n steps are
// exact, and with small steps the iteration converges long before that.
//
// For a window of one block, the last iterate may be committed without a try that confirms it, if a Calibration puts
// its error within the tolerance. See correct.go.
type Search struct {
	Memory
	Guess []float64 // the residuals to try next
	Tries int       // in this window
	// Gap is the last try's largest distance from its guess, which must come within the Tolerance. For the square loss
	// these are distances of labels. For the others, whose residuals fall exponentially, they are relative. With
	// several outputs, the size of a sample's labels, residuals or distances is that of the largest.
	Gap, FirstGap, Tolerance float64

	model    layout.Layout
	stream   *samples.Stream // for the labels that a forecast needs
	batch    samples.Batch
	forecast pilot.Forecast

	steps        int64
	oneBlock     bool // the window is one whole block
	checked      bool // one of its tries served only to calibrate the error estimate
	found, spare []float64
	distances    spread  // of the last try from its guess
	scales       spread  // of the errors that remain
	lastDistance float64 // the root mean square of the try before
}

// Result is what a try has shown.
type Result struct {
	// Commit is the window's residuals, or nil if they are not settled. Tried is the guess under which the
	// engine may keep its slopes, or nil. Both are valid until the next Update.
	Commit, Tried []float64
	LabelError    float64 // measured, or estimated if Commit was not tried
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

// Begin makes the first Guess of a window: the pilot's, or else zeros.
func (s *Search) Begin(w Window) {
	m, step, steps := s.model, w.Step, w.Steps
	count := int(steps) * m.BatchSize()
	s.Guess, s.steps, s.Tries = engine.Resized(s.Guess, count*m.Outputs()), steps, 0
	clear(s.Guess)
	s.checked = false
	s.oneBlock = steps > 1 && m.BoundaryFrom(step) == step && m.BlockEnd(step) == step+steps
	if !s.oneBlock {
		s.Feedback = s.Feedback[:0]
	}
	s.forecast.Read(s.Feedback, m, count)
	s.Feedback = s.Feedback[:0]
	if w.FromZero || !s.piloted() {
		return
	}
	s.stream.Fill(&s.batch, step*int64(m.BatchSize()), count)
	for k, prediction := range s.forecast.Predictions {
		if residual := m.Loss.Residual(s.batch.Y[k], prediction); finite(residual) {
			s.Guess[k] = residual
		}
	}
}

// samples counts those of the window.
func (s *Search) samples() float64 { return float64(s.steps) * float64(s.model.BatchSize()) }

// needed is the tries of this window, less any that served only for calibration.
func (s *Search) needed() float64 {
	if s.checked {
		return float64(s.Tries - 1)
	}
	return float64(s.Tries)
}

func (s *Search) piloted() bool { return len(s.forecast.Predictions) > 0 && s.stream != nil }

// exact says whether the last try's outcome depends only on residuals that were exact.
func (s *Search) exact() bool { return int64(s.Tries) >= s.steps }

func finite(residual float64) bool { return math.Abs(residual) <= math.MaxFloat32 }

// largest is the largest absolute value.
func largest(values []float64) float64 {
	var size uint64
	for _, value := range values {
		size = max(size, sizeBits(value))
	}
	return math.Float64frombits(size)
}

// sizeBits is ordered as the absolute value is. Integers are compared without a branch, which would be mispredicted.
func sizeBits(value float64) uint64 { return math.Float64bits(value) &^ (1 << 63) }

// Update takes the outcome of trying the Guess. Unless that settles the window, it makes the next Guess.
func (s *Search) Update(out *engine.Outcome) Result {
	s.Tries++
	s.found = engine.Resized(s.found, len(s.Guess))
	if s.Tries == 1 && s.steps > 1 {
		var labels spread
		for at, k := 0, s.model.Outputs(); at < len(out.Labels); at += k {
			labels.add(largest(out.Labels[at : at+k]))
		}
		s.Tolerance = labelTolerance * s.rootMeanSquare(labels)
	}
	if diverged := s.compare(out); diverged > 0 {
		return Result{DivergedAt: diverged}
	}
	if s.Tries == 1 {
		s.FirstGap = s.Gap
	}
	var result Result
	switch {
	case s.oneBlock && !math.IsInf(s.Gap, 0):
		result = s.updateBlock(out)
	case s.exact():
		result.Commit = s.found
	case s.Gap <= s.Tolerance:
		result = Result{Commit: s.Guess, LabelError: s.Gap}
	}
	if result.Commit == nil {
		s.Guess, s.found = s.found, s.Guess
		return result
	}
	if s.oneBlock {
		s.Feedback = append(s.Feedback, out.Feedback...)
	}
	// The next Begin must not write over what the engine has yet to get.
	s.Guess, s.spare = s.spare, s.Guess
	return result
}

// compare finds the residuals that a try gave, and their distances from its guess.
func (s *Search) compare(out *engine.Outcome) (divergedAt int64) {
	m := s.model
	out.Predictions(s.found, m.Model)
	m.Residuals(s.found, out.Labels, s.found)
	usable := 0
	for usable < len(s.found) && finite(s.found[usable]) {
		usable++
	}
	usable -= usable % m.Outputs()

	s.distances = spread{}
	if s.steps > 1 { // one step depends on no guess
		s.measure(s.found[:usable])
	}
	s.Gap = s.distances.largest
	if usable == len(s.found) {
		return 0
	}
	// A wrong guess may blow up the steps that follow it. So the run has diverged only if the earlier residuals were
	// right.
	if step := usable / m.ResidualsPerStep(); step < s.Tries || s.Gap <= s.Tolerance {
		return int64(step) + 1
	}
	clear(s.found[usable:])
	s.Gap, s.scales, s.lastDistance = math.Inf(1), spread{}, 0
	return 0
}

// measure adds up how far each sample's residuals lie from its guess.
func (s *Search) measure(found []float64) {
	relative := s.model.Loss != model.Square
	for at, k := 0, s.model.Outputs(); at < len(found); at += k {
		residuals, guessed, change := found[at:at+k], s.Guess[at:at+k], uint64(0)
		for c, residual := range residuals {
			change = max(change, sizeBits(residual-guessed[c]))
		}
		distance := math.Float64frombits(change)
		if relative && distance > 0 {
			distance /= max(largest(residuals), largest(guessed))
		}
		s.distances.add(distance)
	}
}
