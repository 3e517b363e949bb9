package particles

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/meanfield/meanfield/internal/engine/layout"
)

// Progress is all that a Trainer remembers. With the exported state it resumes a run bit for bit.
type Progress struct {
	Link Link `json:"link"`
	// Window is the most steps settled together: 1 is lock-step, and 0 lets the run choose.
	Window int `json:"window"`

	Step   int64 `json:"step"`
	Rounds int64 `json:"rounds"` // calls of Exchange
	// LabelError bounds how far labels must be moved for the run to be exactly SGD.
	LabelError float64 `json:"label_error"`
	// Passes is how many tries each length of window has lately needed.
	Passes []float64 `json:"passes,omitempty"`
}

// DivergedError reports the step, counted from 1, at which the prediction was no longer finite.
type DivergedError struct{ Step int64 }

func (e *DivergedError) Error() string { return fmt.Sprintf("training diverged at step %d", e.Step) }

// Trainer runs SGD on an Engine that holds all the particles.
//
// It settles a window of steps at a time: it guesses their residuals, has the engine try them, and
// takes the outcome as the next guess, until the two agree to float32's rounding. A step depends
// only on earlier ones, so each try settles at least one more.
type Trainer struct {
	model    layout.Layout
	engine   Engine
	progress Progress
	rule     windowRule

	step   atomic.Int64
	paused atomic.Bool

	commit, guess, outcome []float64
	feedback               []int64 // of the window
	out                    Outcome
}

// NewTrainer continues from the progress, which for a new run needs only Link and Window.
func NewTrainer(m *Model, e Engine, p Progress) *Trainer {
	t := &Trainer{model: layout.Of(m), engine: e, progress: p, rule: newWindowRule(layout.Of(m), p)}
	t.step.Store(p.Step)
	return t
}

// Step is the number of steps settled. It may be called from any goroutine.
func (t *Trainer) Step() int64 { return t.step.Load() }

// Pause makes Advance return soon, where the engine can be exported. It may be called from any
// goroutine, and never changes the run.
func (t *Trainer) Pause() { t.paused.Store(true) }

// Progress returns the state of the trainer after Advance.
func (t *Trainer) Progress() Progress {
	p := t.progress
	p.Passes = slices.Clone(t.rule.passes)
	return p
}

// Advance trains until a stop of the model, unless it is paused before.
func (t *Trainer) Advance(ctx context.Context, stop int64) error {
	p := &t.progress
	for p.Step < min(stop, t.model.Steps) {
		steps, err := t.settle(ctx, t.rule.next(p.Step))
		if err != nil {
			return err
		}
		p.Step += steps
		t.step.Store(p.Step)
		if steps > 0 && t.paused.Load() && t.model.RestAfter(p.Step) == p.Step {
			t.paused.Store(false)
			break
		}
	}
	if len(t.commit) == 0 {
		return nil
	}
	return t.exchange(ctx, nil)
}

// exchange sends the last window's residuals along with the next guess.
func (t *Trainer) exchange(ctx context.Context, guess []float64) error {
	t.progress.Rounds++
	err := t.engine.Exchange(ctx, t.commit, guess, &t.out)
	t.commit = t.commit[:0]
	return err
}

// labelTolerance is float32's rounding of ŷ, relative to the size of the labels.
const labelTolerance = 1e-6

// settle returns the steps that it settled: all of them, or none if a shorter window would be cheaper.
func (t *Trainer) settle(ctx context.Context, steps int64) (int64, error) {
	rows := int(steps) * t.model.BatchSize()
	t.guess, t.outcome = resized(t.guess, rows), resized(t.outcome, rows)
	clear(t.guess)
	var tolerance, firstGap float64
	for pass := 1; ; pass++ {
		if err := t.exchange(ctx, t.guess); err != nil {
			return 0, err
		}
		if pass == 1 && steps > 1 {
			t.feedback = append(t.feedback[:0], t.out.Feedback...)
			tolerance = labelTolerance * rootMeanSquare(t.out.Labels)
		}
		gap, err := t.compare(pass, tolerance)
		if err != nil {
			return 0, err
		}
		switch {
		case int64(pass) >= steps:
			// Every residual that the outcome depends on was exact.
			t.commit, t.outcome = t.outcome, t.commit
		case gap <= tolerance:
			t.commit, t.guess = t.guess, t.commit
			t.progress.LabelError = max(t.progress.LabelError, gap)
		default:
			if pass == 1 {
				firstGap = gap
			} else if t.rule.abandon(steps, pass, gap/firstGap, tolerance/gap) {
				return 0, nil
			}
			t.nextGuess()
			continue
		}
		t.rule.settled(steps, pass)
		return steps, nil
	}
}

// compare finds the residuals that a try gave, and their largest distance from its guess.
func (t *Trainer) compare(pass int, tolerance float64) (gap float64, err error) {
	batch := t.model.BatchSize()
	for k, guessed := range t.guess {
		residual := t.out.Residual(k, t.model.N)
		if math.IsNaN(residual) {
			// A wrong guess may blow up what follows it, so only a settled past proves divergence.
			if k/batch < pass || gap <= tolerance {
				return 0, &DivergedError{t.progress.Step + int64(k/batch) + 1}
			}
			clear(t.outcome[k:])
			return math.Inf(1), nil
		}
		t.outcome[k] = residual
		if distance := math.Abs(residual - guessed); distance > gap {
			gap = distance
		}
	}
	return gap, nil
}

func rootMeanSquare(values []float64) float64 {
	total := 0.0
	for _, value := range values {
		total += value * value
	}
	return math.Sqrt(total / float64(len(values)))
}
