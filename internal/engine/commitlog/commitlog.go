// Package commitlog is an engine's record of its tries and commits. It is a state machine with no I/O.
//
// An engine updates its particles only at the end of a block. So they stand at the beginning of the current block, and
// the Log keeps the residuals that were committed since then. It counts in residuals, of which a sample has one for
// each output.
//
// The Log also says which intermediate results of earlier tries the engine still holds, so that they need not be
// computed twice. Those are z = ⟨w,x⟩ + b for the current block; its history, which is each particle's a·σ′ and σ at
// each sample; or a spare copy of the particles that a try has moved. They are only a cache: an engine that forgets
// them all gets the same bits.
package commitlog

import (
	"slices"

	"github.com/meanfield/meanfield/internal/engine/layout"
)

// State says what an engine holds beside its particles.
type State uint8

// The states.
const (
	HoldsNothing State = iota
	HoldsZ             // z of the current block, and the history that was stored since
	HoldsHistory       // that history alone
	HoldsSpare         // a copy of the particles that a try has moved through whole blocks
)

// Log is how far an engine has got.
type Log struct {
	layout      layout.Layout
	step        int64
	pending     []float64
	slopesUnder []float64 // for each pending residual, the one under which σ and σ′ are found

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

// StepAfter is the step that so many residuals after Step lead to.
func (l *Log) StepAfter(count int) int64 { return l.step + int64(count/l.layout.ResidualsPerStep()) }

// Pending returns the residuals that are committed but have not reached the particles.
func (l *Log) Pending() []float64 { return l.pending }

// Tried returns, for each pending residual, the one under which the σ and σ′ of later samples are to be found.
func (l *Log) Tried() []float64 { return l.slopesUnder }

// UpToDate says whether the particles include all that was committed.
func (l *Log) UpToDate() bool { return len(l.pending) == 0 }

// Check reports why an exchange with lists of these lengths cannot be made.
func (l *Log) Check(commit, tried, guess int) error {
	return l.layout.CheckExchange(l.StepAfter(len(l.pending)), commit, tried, guess)
}

// Commit adds residuals. The particles are to move by those of commit, with the σ and σ′ that those of tried give. An
// empty tried means the same as commit. So does any with several outputs, since a history then has the residuals in it.
func (l *Log) Commit(commit, tried []float64) {
	if len(commit) == 0 {
		return
	}
	if len(tried) == 0 || l.layout.Outputs() > 1 {
		tried = commit
	}
	l.pending, l.slopesUnder = append(l.pending, commit...), append(l.slopesUnder, tried...)
	// The mean runs over many commits. Otherwise the extra tries at the start of a run, which only calibrate the error
	// estimate, would make the engine take memory for z that it does not need later.
	const memory = 16
	l.usualTries += (float64(l.tries) - l.usualTries) / memory
	l.tries = 0
}

// Adopt must follow every Commit, even an empty one. If the spare copy was moved by exactly the first pending
// residuals, it returns their number: the engine then makes that copy its particles, and calls Advance. Otherwise the
// copy is given up.
func (l *Log) Adopt() (count int) {
	if l.state != HoldsSpare {
		return 0
	}
	count = len(l.assumed)
	if same(l.assumed, l.pending) == count && same(l.assumed, l.slopesUnder) == count {
		return count
	}
	l.forget(HoldsNothing)
	return 0
}

// Advance says that the particles now include the first pending residuals, which are whole blocks.
func (l *Log) Advance(count int) {
	if count == 0 {
		return
	}
	l.step = l.StepAfter(count)
	l.pending, l.slopesUnder = dropFirst(l.pending, count), dropFirst(l.slopesUnder, count)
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

// MayReuseHistory says whether the history of the present try has a fair chance of serving the commit. With several
// outputs it does only if the guess itself is committed, which before the third try is rare.
func (l *Log) MayReuseHistory() bool {
	return l.MayBeLast() && (l.layout.Outputs() == 1 || l.tries >= 3)
}

// MayBeRepeated says whether it has a fair chance of being followed by another.
func (l *Log) MayBeRepeated() bool { return float64(l.tries) < l.usualTries-0.3 }

// StoredZ says that the engine now holds z.
func (l *Log) StoredZ() { l.forget(HoldsZ) }

// StoredHistory says that the engine now holds the history of the current block's first samples, found under these
// residuals.
func (l *Log) StoredHistory(residuals []float64) {
	if l.state != HoldsZ {
		l.state = HoldsHistory
	}
	l.assumed = append(l.assumed[:0], residuals...)
}

// StoredSpare says that the engine now holds a copy of the particles after these residuals, which are whole blocks.
func (l *Log) StoredSpare(residuals []float64) {
	l.state, l.assumed = HoldsSpare, append(l.assumed[:0], residuals...)
}

// Recorded returns how many residuals have a stored history, and for how many of those it is also right under the given
// ones. With one output, a step's history depends only on the residuals of earlier steps, so it is right up to and
// including the first step whose residuals differ. With several, it has ⟨a,r⟩ of its own step too.
func (l *Log) Recorded(residuals []float64) (recorded, valid int) {
	if l.state == HoldsSpare {
		return 0, 0
	}
	step := l.layout.ResidualsPerStep()
	valid = same(l.assumed, residuals) / step * step
	if l.layout.Outputs() == 1 {
		valid += step
	}
	return len(l.assumed), min(len(l.assumed), valid)
}

func (l *Log) forget(next State) { l.state, l.assumed = next, l.assumed[:0] }

// same is the length of the common prefix of two lists.
func same(a, b []float64) (count int) {
	for count < min(len(a), len(b)) && a[count] == b[count] {
		count++
	}
	return count
}
