package particles

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/engine/window"
	"github.com/meanfield/meanfield/pkg/model"
)

// Link says how the trainer reaches its engine, and so what an exchange costs. That decides the default windows.
type Link string

// The links. The empty Link is Embedded.
const (
	Embedded Link = "embedded"
	Cluster  Link = "cluster"
	GPU      Link = "gpu" // the embedded worker, on a GPU
)

var devices = map[Link]window.Device{Cluster: window.Cluster, GPU: window.GPU}

// Progress is all that a Trainer remembers. With the exported state it resumes a run bit for bit.
type Progress struct {
	Link Link `json:"link"`
	// Window is the most steps settled together: 1 is lock-step, and 0 lets the run choose.
	Window int `json:"window"`
	// Blocks are those that the run has had. Give them to its model to resume with the same ones.
	Blocks model.Blocks `json:"blocks,omitzero"`

	Step   int64 `json:"step"`
	Rounds int64 `json:"rounds"` // calls of Exchange
	// LabelError bounds how far labels must be moved for the run to be SGD in the engine's own arithmetic; see
	// [Rounding] for the rest. Under any loss but the square it bounds the residuals' relative error: that of
	// each output, over the sample's largest residual.
	// It is measured for some windows, and for the others estimated from those, with a margin.
	LabelError float64 `json:"label_error"`

	// Passes is how many tries each length of window has lately needed. Search is the pilot's last forecast and the
	// calibration of the error estimates.
	Passes []float64     `json:"passes,omitempty"`
	Search window.Memory `json:"search,omitzero"`
}

// DivergedError reports the step, counted from 1, at which the prediction was no longer finite.
type DivergedError struct{ Step int64 }

func (e *DivergedError) Error() string { return fmt.Sprintf("training diverged at step %d", e.Step) }

// Trainer runs SGD on an Engine that holds all the particles.
//
// It finds the residuals of a window of steps at a time, by fixed-point iteration. It guesses them, has the engine try
// the steps, and takes the residuals that result as the next guess. When those are right to float32's rounding, the
// window is settled, and the trainer commits it.
type Trainer struct {
	model    layout.Layout
	engine   Engine
	progress Progress
	rule     *window.Rule
	search   *window.Search

	step   atomic.Int64
	paused atomic.Bool

	settled window.Result // of the last window, until the engine has got it
	out     Outcome
}

// NewTrainer continues from the progress, which for a new run needs only Link and Window. If the model has other blocks
// than the progress, the first block is a short one, up to the model's next boundary.
func NewTrainer(m *model.Model, e Engine, p Progress) *Trainer {
	l := layout.Of(m)
	if p.Blocks != l.ChosenBlocks() {
		// The counts of tries, the forecast and the error estimates hold only for the blocks that they came from.
		p.Blocks, p.Passes, p.Search = l.ChosenBlocks(), nil, window.Memory{}
	}
	t := &Trainer{model: l, engine: e, progress: p}
	t.rule = window.NewRule(t.model, devices[p.Link], p.Window, p.Passes)
	t.search = window.NewSearch(t.model, p.Search)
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
	p.Passes, p.Search = t.rule.Tries(), t.search.Clone()
	return p
}

// Advance trains until a stop of the model, unless it is paused before. It refuses any other step: stops end blocks
// and windows, so they must be known from the start for a run to repeat bit for bit.
func (t *Trainer) Advance(ctx context.Context, stop int64) error {
	p := &t.progress
	switch {
	case stop < p.Step:
		return fmt.Errorf("cannot train to step %d: the run is at step %d already", stop, p.Step)
	case stop > t.model.Steps:
		return fmt.Errorf("cannot train to step %d: the model has only %d Steps", stop, t.model.Steps)
	case stop > p.Step && t.model.StopAfter(stop-1) != stop:
		return fmt.Errorf("cannot train to step %d, which is no stop of the model: add it to Stops", stop)
	}
	for p.Step < stop {
		steps, err := t.settle(ctx, t.rule.Next(p.Step))
		if err != nil {
			return err
		}
		p.Step += steps
		t.step.Store(p.Step)
		if steps > 0 && t.paused.Load() && t.model.BoundaryFrom(p.Step) == p.Step {
			t.paused.Store(false)
			break
		}
	}
	if t.settled.Commit == nil {
		return nil
	}
	return t.exchange(ctx, nil)
}

// exchange sends the last window's residuals along with the next guess.
func (t *Trainer) exchange(ctx context.Context, guess []float64) error {
	t.progress.Rounds++
	commit, tried := t.settled.Commit, t.settled.Tried
	t.settled.Commit, t.settled.Tried = nil, nil
	return t.engine.Exchange(ctx, commit, tried, guess, &t.out)
}

// settle returns the steps that it settled: all of them, or none if a shorter window would be cheaper.
func (t *Trainer) settle(ctx context.Context, w window.Window) (int64, error) {
	p := &t.progress
	t.search.Begin(w)
	for {
		if err := t.exchange(ctx, t.search.Guess); err != nil {
			return 0, err
		}
		t.settled = t.search.Update(&t.out)
		switch {
		case t.settled.DivergedAt > 0:
			return 0, &DivergedError{p.Step + t.settled.DivergedAt}
		case t.settled.Commit != nil:
			p.LabelError = max(p.LabelError, t.settled.LabelError)
			t.rule.Settled(t.search)
			return w.Steps, nil
		case t.rule.Abandon(t.search):
			return 0, nil
		}
	}
}
