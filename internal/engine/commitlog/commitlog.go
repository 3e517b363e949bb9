// Package commit log is an engine's record of its tries and commits: a state machine with no I/O.
//
// An engine's particles stand at the beginning of a block, the open one. The commit log has the residuals that were
// committed since, and says which work of earlier tries the engine still holds, so that it need not be done twice.
//
//	HoldsNothing ──StoredZ──▶ HoldsZ ──StoredHistory──▶ HoldsZ      any state ──StoredSpare──▶ HoldsSpare
//	HoldsNothing ──StoredHistory──▶ HoldsHistory                   any state ──Advance──▶ HoldsNothing
//	HoldsHistory, HoldsSpare ──StoredZ──▶ HoldsZ     HoldsSpare ──Adopt, if it fails──▶ HoldsNothing
//
// What is held never changes the bits: an engine that forgets everything gets the same particles.
package commitlog

import (
	"errors"
	"slices"

	"github.com/meanfield/meanfield/internal/engine/layout"
)

// State says what an engine holds beside its particles.
type State uint8

// The states.
const (
	HoldsNothing State = iota
	HoldsZ             // ⟨w,x⟩ of the open block, and the history of the samples that were StoredHistory since
	HoldsHistory       // that history alone
	HoldsSpare         // a copy of the particles that was StoredSpare through whole blocks
)

// Log is how far an engine has got.
type Log struct {
	layout      layout.Layout
	step        int64
	pending     []float64
	slopesUnder []float64 // as many as are pending

	state   State
	assumed []float64 // the residuals under which the history or the spare was made

	tries      int     // since the last commit
	usualTries float64 // a running mean over the commits
}

// New begins at a step.
func New(m layout.Layout, step int64) *Log {
	l := &Log{layout: m, step: step, usualTries: 2}
	if m.HasPilot() {
		l.usualTries = 1
	}
	return l
}

// State is what the engine holds.
func (l *Log) State() State { return l.state }

// Step is the step at which the particles stand.
func (l *Log) Step() int64 { return l.step }

// StepAfter is the step that so many samples after Step lead to.
func (l *Log) StepAfter(samples int) int64 { return l.step + int64(samples/l.layout.BatchSize()) }

// Pending returns the residuals that are committed but have not reached the particles.
func (l *Log) Pending() []float64 { return l.pending }

// Tried returns, for each pending residual, the one under which its block is walked.
func (l *Log) Tried() []float64 { return l.slopesUnder }

// UpToDate says whether the particles include all that was committed.
func (l *Log) UpToDate() bool { return len(l.pending) == 0 }

// Check reports why an exchange with lists of these lengths cannot be made.
func (l *Log) Check(commit, tried, guess int) error {
	if tried != 0 && tried != commit {
		return errors.New("there must be a tried residual for each committed one, or none")
	}
	return l.layout.CheckExchange(l.StepAfter(len(l.pending)), commit, guess)
}

// Commit adds residuals, which are to be walked as they were tried. With none tried, they are walked as they are.
func (l *Log) Commit(commit, tried []float64) {
	if len(commit) == 0 {
		return
	}
	if len(tried) == 0 {
		tried = commit
	}
	l.pending, l.slopesUnder = append(l.pending, commit...), append(l.slopesUnder, tried...)
	// So many commits that the checks at the start of a run do not make an engine take the memory for z.
	const memory = 16
	l.usualTries += (float64(l.tries) - l.usualTries) / memory
	l.tries = 0
}

// Adopt follows every Commit, even an empty one. If the spare copy was moved by the first pending residuals, it
// returns their number: the engine then swaps the copy in, and calls Advance. Otherwise the copy is given up.
func (l *Log) Adopt() (samples int) {
	if l.state != HoldsSpare {
		return 0
	}
	samples = len(l.assumed)
	if same(l.assumed, l.pending) == samples && same(l.assumed, l.slopesUnder) == samples {
		return samples
	}
	l.forget(HoldsNothing)
	return 0
}

// Advance says that the particles now include the first pending samples, which are whole blocks.
func (l *Log) Advance(samples int) {
	if samples == 0 {
		return
	}
	l.step = l.StepAfter(samples)
	l.pending, l.slopesUnder = dropFirst(l.pending, samples), dropFirst(l.slopesUnder, samples)
	l.forget(HoldsNothing)
}

// dropFirst keeps the memory once all is gone, and does not copy a long replay over and over.
func dropFirst(list []float64, count int) []float64 {
	if count == len(list) {
		return list[:0]
	}
	return list[count:]
}

// Try counts a try, and returns Pending and Tried, each followed by the guess. They are valid until the next
// Try or Commit.
func (l *Log) Try(guess []float64) (residuals, slopesUnder []float64) {
	l.tries++
	l.pending, l.slopesUnder = slices.Grow(l.pending, len(guess)), slices.Grow(l.slopesUnder, len(guess))
	return append(l.pending, guess...), append(l.slopesUnder, guess...)
}

// MayBeLast says whether the present try has a fair chance of being committed, going by earlier ones.
func (l *Log) MayBeLast() bool { return float64(l.tries) > l.usualTries-0.75 }

// MayBeRepeated says whether it has a fair chance of being followed by another.
func (l *Log) MayBeRepeated() bool { return float64(l.tries) < l.usualTries-0.3 }

// StoredZ says that the engine now holds z.
func (l *Log) StoredZ() { l.forget(HoldsZ) }

// StoredHistory says that the engine now holds the history of the open block's first samples, one for each residual.
func (l *Log) StoredHistory(residuals []float64) {
	if l.state != HoldsZ {
		l.state = HoldsHistory
	}
	l.assumed = append(l.assumed[:0], residuals...)
}

// StoredSpare says that the engine now holds a spare copy of the particles after these residuals, which are whole blocks.
func (l *Log) StoredSpare(residuals []float64) {
	l.state, l.assumed = HoldsSpare, append(l.assumed[:0], residuals...)
}

// Recorded returns how many samples have a history, and for how many of those it holds under these residuals too.
// A step's history does not depend on its own residuals.
func (l *Log) Recorded(residuals []float64) (recorded, valid int) {
	if l.state == HoldsSpare {
		return 0, 0
	}
	batch := l.layout.BatchSize()
	return len(l.assumed), min(len(l.assumed), (same(l.assumed, residuals)/batch+1)*batch)
}

func (l *Log) forget(next State) { l.state, l.assumed = next, l.assumed[:0] }

// same is the length of the common beginning of two lists.
func same(a, b []float64) (count int) {
	for count < min(len(a), len(b)) && a[count] == b[count] {
		count++
	}
	return count
}
