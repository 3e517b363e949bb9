// Package ledger is an engine's record of its tries and commits: a state machine with no I/O.
//
// An engine's particles stand at the beginning of a block, the open one. The ledger has the residuals that were
// committed since, and says which work of earlier tries the engine still holds, so that it need not be done twice.
//
//	Bare ──Opened──▶ HoldsZ ──Walked──▶ HoldsZ      any state ──Moved──▶ HoldsSpare
//	Bare ──Walked──▶ HoldsHistory                   any state ──Close──▶ Bare
//	HoldsHistory, HoldsSpare ──Opened──▶ HoldsZ     HoldsSpare ──Adopt, if it fails──▶ Bare
//
// What is held never changes the bits: an engine that forgets everything gets the same particles.
package ledger

import (
	"errors"
	"slices"

	"github.com/meanfield/meanfield/internal/engine/layout"
)

// State says what an engine holds beside its particles.
type State uint8

// The states.
const (
	Bare         State = iota
	HoldsZ             // ⟨w,x⟩ of the open block, and the history of the samples that were Walked since
	HoldsHistory       // that history alone
	HoldsSpare         // a copy of the particles that was Moved through whole blocks
)

// Ledger is how far an engine has got.
type Ledger struct {
	layout  layout.Layout
	closed  int64
	pending []float64
	walks   []float64 // as many as are pending

	state   State
	assumed []float64 // the residuals under which the history or the spare was made

	tries      int     // since the last commit
	usualTries float64 // a running mean over the commits
}

// New begins at a step.
func New(m layout.Layout, step int64) *Ledger {
	l := &Ledger{layout: m, closed: step, usualTries: 2}
	if m.HasPilot() {
		l.usualTries = 1
	}
	return l
}

// State is what the engine holds.
func (l *Ledger) State() State { return l.state }

// Closed is the step at which the particles stand.
func (l *Ledger) Closed() int64 { return l.closed }

// StepAfter is the step that so many samples after Closed lead to.
func (l *Ledger) StepAfter(samples int) int64 { return l.closed + int64(samples/l.layout.BatchSize()) }

// Pending returns the residuals that are committed but have not reached the particles.
func (l *Ledger) Pending() []float64 { return l.pending }

// Walks returns, for each pending residual, the one under which its block is walked.
func (l *Ledger) Walks() []float64 { return l.walks }

// AtRest says whether the particles include all that was committed.
func (l *Ledger) AtRest() bool { return len(l.pending) == 0 }

// Check reports why an exchange with lists of these lengths cannot be made.
func (l *Ledger) Check(commit, tried, guess int) error {
	if tried != 0 && tried != commit {
		return errors.New("there must be a tried residual for each committed one, or none")
	}
	return l.layout.CheckExchange(l.StepAfter(len(l.pending)), commit, guess)
}

// Commit adds residuals, which are to be walked as they were tried. With none tried, they are walked as they are.
func (l *Ledger) Commit(commit, tried []float64) {
	if len(commit) == 0 {
		return
	}
	if len(tried) == 0 {
		tried = commit
	}
	l.pending, l.walks = append(l.pending, commit...), append(l.walks, tried...)
	// So many commits that the checks at the start of a run do not make an engine take the memory for z.
	const memory = 16
	l.usualTries += (float64(l.tries) - l.usualTries) / memory
	l.tries = 0
}

// Adopt follows every Commit, even an empty one. If the spare copy was moved by the first pending residuals, it
// returns their number: the engine then swaps the copy in, and calls Close. Otherwise the copy is given up.
func (l *Ledger) Adopt() (samples int) {
	if l.state != HoldsSpare {
		return 0
	}
	samples = len(l.assumed)
	if same(l.assumed, l.pending) == samples && same(l.assumed, l.walks) == samples {
		return samples
	}
	l.forget(Bare)
	return 0
}

// Close says that the particles now include the first pending samples, which are whole blocks.
func (l *Ledger) Close(samples int) {
	if samples == 0 {
		return
	}
	l.closed = l.StepAfter(samples)
	l.pending, l.walks = dropFirst(l.pending, samples), dropFirst(l.walks, samples)
	l.forget(Bare)
}

// dropFirst keeps the memory once all is gone, and does not copy a long replay over and over.
func dropFirst(list []float64, count int) []float64 {
	if count == len(list) {
		return list[:0]
	}
	return list[count:]
}

// Try counts a try, and returns Pending and Walks, each followed by the guess. They are valid until the next
// Try or Commit.
func (l *Ledger) Try(guess []float64) (residuals, walks []float64) {
	l.tries++
	l.pending, l.walks = slices.Grow(l.pending, len(guess)), slices.Grow(l.walks, len(guess))
	return append(l.pending, guess...), append(l.walks, guess...)
}

// MayBeLast says whether the present try has a fair chance of being committed, going by earlier ones.
func (l *Ledger) MayBeLast() bool { return float64(l.tries) > l.usualTries-0.75 }

// MayBeRepeated says whether it has a fair chance of being followed by another.
func (l *Ledger) MayBeRepeated() bool { return float64(l.tries) < l.usualTries-0.3 }

// Opened says that the engine now holds z.
func (l *Ledger) Opened() { l.forget(HoldsZ) }

// Walked says that the engine now holds the history of the open block's first samples, one for each residual.
func (l *Ledger) Walked(residuals []float64) {
	if l.state != HoldsZ {
		l.state = HoldsHistory
	}
	l.assumed = append(l.assumed[:0], residuals...)
}

// Moved says that the engine now holds a spare copy of the particles after these residuals, which are whole blocks.
func (l *Ledger) Moved(residuals []float64) {
	l.state, l.assumed = HoldsSpare, append(l.assumed[:0], residuals...)
}

// Recorded returns how many samples have a history, and for how many of those it holds under these residuals too.
// A step's history does not depend on its own residuals.
func (l *Ledger) Recorded(residuals []float64) (recorded, valid int) {
	if l.state == HoldsSpare {
		return 0, 0
	}
	batch := l.layout.BatchSize()
	return len(l.assumed), min(len(l.assumed), (same(l.assumed, residuals)/batch+1)*batch)
}

func (l *Ledger) forget(next State) { l.state, l.assumed = next, l.assumed[:0] }

// same is the length of the common beginning of two lists.
func same(a, b []float64) (count int) {
	for count < min(len(a), len(b)) && a[count] == b[count] {
		count++
	}
	return count
}
