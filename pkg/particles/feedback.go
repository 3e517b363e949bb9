package particles

import (
	"math"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
)

// A ramp is linear between its kinks, so the sums of a block are nearly linear in its residuals.
// Where all particles share |a|, the slope for two samples is their link times the number of
// particles whose gates are open for both. Counting those is far cheaper than a try, and saves one.

// feedbackUnit is the value of 1 in Outcome.Feedback.
const feedbackUnit = 0x1p-32

// feedsBack says whether the first try of a whole block gives Outcome.Feedback.
func feedsBack(m layout.Layout) bool {
	return m.Gated() && sharedA(m) > 0 && m.BlockSteps() > 1
}

// sharedA is the |a| with which every particle starts, or 0.
func sharedA(m layout.Layout) float64 {
	switch a := m.Init.A; {
	case m.Init.Rows != nil:
	case a.Kind == Constant:
		return math.Abs(a.Mean)
	case a.Kind == Signs && a.Mean == 0:
		return math.Abs(a.Scale)
	}
	return 0
}

// findFeedback turns the parts' counts into Feedback. Whole numbers keep its total the same however
// the particles are shared out.
func (s *Shard) findFeedback(out *Outcome) {
	first := s.parts[0]
	feedback := resized(out.Feedback, len(first.counts))
	if out.Feedback = feedback; len(feedback) == 0 {
		return
	}
	clear(feedback)
	for _, p := range s.parts {
		for i, count := range p.counts {
			feedback[i] += int64(count)
		}
	}
	var padding int64
	if _, slope := first.unit.At(0); slope != 0 {
		padding = int64(ceilDiv(s.span.Len(), tileSize)*tileSize - s.span.Len())
	}
	b, a := first.blocks[0], sharedA(s.model)
	scale, most := a*a*first.unit.Gain/feedbackUnit, 0x1p62/float64(s.model.N)
	for l := range b.rows() {
		links := b.links[l*b.rows():][l+1 : b.rows()]
		for i, link := range links {
			each := scale * float64(link)
			if !(math.Abs(each) < most) {
				each = 0
			}
			feedback[i] = (feedback[i] - padding) * int64(each)
		}
		feedback = feedback[len(links):]
	}
}

// AddFeedback adds the Feedback of other particles, if they gave any.
func (o *Outcome) AddFeedback(other []int64) {
	if len(o.Feedback) == 0 {
		o.Feedback = append(o.Feedback, other...)
		return
	}
	for i, part := range other[:min(len(other), len(o.Feedback))] {
		o.Feedback[i] += part
	}
}

// nextGuess overwrites the guess with the outcome of its try, corrected to first order for how
// the earlier residuals change meanwhile. A settled past changes nothing, and so stays settled.
func (t *Trainer) nextGuess() {
	if len(t.feedback) != kernel.Pairs(len(t.guess)) {
		t.guess, t.outcome = t.outcome, t.guess
		return
	}
	scale, feedback := feedbackUnit/float64(t.model.N), t.feedback
	for l, residual := range t.outcome {
		change, later := residual-t.guess[l], t.outcome[l+1:]
		// With unstable steps the correction may run away.
		if t.guess[l] = residual; math.Abs(change) < 0x1p32 {
			change *= scale
			for i, gain := range feedback[:len(later)] {
				later[i] -= float64(float64(gain) * change)
			}
		}
		feedback = feedback[len(later):]
	}
}
