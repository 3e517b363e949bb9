package particles

import (
	"math"
	"math/bits"
	"slices"

	"github.com/meanfield/meanfield/internal/engine/layout"
)

// Link says how dear an exchange is, which decides the default windows.
type Link string

// The links. The empty Link is Embedded.
const (
	Embedded Link = "embedded"
	Cluster  Link = "cluster"
	GPU      Link = "gpu" // the embedded worker, on a card
)

// A calm window takes one try to find the residuals, one to correct them and one to confirm them,
// and a little more for each doubling beyond calmRows.
const (
	calmPasses  = 3
	perDoubling = 0.5
	calmRows    = 64
)

// windowRule chooses the length of each window from the model, the link and the tries that earlier
// windows needed. It never sees a clock or the number of workers, so neither can change the bits.
type windowRule struct {
	model  layout.Layout
	block  int64
	rungs  []rung
	passes []float64 // for each rung; nil if the window is fixed
	chosen int
}

// rung is a length of window, whose steps each cost fixed + passes·perPass.
type rung struct {
	steps          int64
	fixed, perPass float64
	calm           float64 // passes, before any were counted
}

func newWindowRule(m layout.Layout, p Progress) windowRule {
	r := windowRule{model: m, block: m.BlockSteps()}
	longest := max(int64(m.WindowRows()/m.BatchSize()), r.block)
	if p.Window > 0 {
		r.rungs = []rung{{steps: min(int64(p.Window), longest)}}
		return r
	}
	lengths := []int64{1}
	if r.block >= 12 {
		lengths = append(lengths, r.block/3)
	}
	for steps := max(r.block, 2); steps <= longest; steps *= 2 {
		lengths = append(lengths, steps)
	}
	for _, steps := range lengths {
		r.rungs = append(r.rungs, rungOf(m, steps, p.Link))
		r.passes = append(r.passes, r.rungs[len(r.rungs)-1].calm)
	}
	if len(p.Passes) == len(r.passes) {
		r.passes = slices.Clone(p.Passes)
	}
	return r
}

func rungOf(m layout.Layout, steps int64, link Link) rung {
	r := processorCost(m, steps, link)
	if link == GPU {
		r = cardCost(m, steps)
	}
	doublings := bits.Len(uint(steps) * uint(m.BatchSize()) / (2 * calmRows))
	r.steps, r.calm = steps, min(calmPasses+perDoubling*float64(doublings), float64(steps))
	if steps == m.BlockSteps() && feedsBack(m) && link != GPU {
		r.calm = min(r.calm, calmPasses-1)
	}
	return r
}

func (r *windowRule) cost(i int, passes float64) float64 {
	return r.rungs[i].fixed + passes*r.rungs[i].perPass
}

// cheapest returns the best of the first rungs.
func (r *windowRule) cheapest(rungs int) (best int) {
	for i := range rungs {
		if r.cost(i, r.passes[i]) < r.cost(best, r.passes[best]) {
			best = i
		}
	}
	return best
}

// next returns the length of the window that begins at a step. A window is part of a block or whole blocks.
func (r *windowRule) next(step int64) int64 {
	steps := r.rungs[0].steps
	if r.passes != nil {
		r.chosen = r.cheapest(len(r.rungs))
		steps = r.rungs[r.chosen].steps
	}
	if steps == 1 {
		return 1
	}
	blockEnd := (step/r.block + max(steps/r.block, 1)) * r.block
	if step%r.block != 0 && r.model.RestAfter(step) != step {
		blockEnd = (step/r.block + 1) * r.block
	}
	return min(step+steps, blockEnd, r.model.StopAfter(step)) - step
}

// abandon says whether to give up an unsettled window for a shorter one. Since the first try, its
// gap has shrunk by the factor gained; it must shrink by the factor needed.
func (r *windowRule) abandon(steps int64, pass int, gained, needed float64) bool {
	if r.passes == nil {
		return false
	}
	expected := float64(pass + 1)
	if pass == 2 {
		expected = float64(steps)
		if gained < 1 {
			// Each try gains more than the one before; 0.8 allows for that.
			expected = min(2+math.Ceil(0.8*math.Log(max(needed, 1e-9))/math.Log(gained)), expected)
		}
	}
	shorter := r.cheapest(r.chosen)
	other, remaining := r.cost(shorter, r.passes[shorter]), (expected-float64(pass))*r.rungs[r.chosen].perPass
	if remaining < other && r.cost(r.chosen, expected) < 2*other {
		return false
	}
	// This makes the rung dearer than the shorter one, so the next choice differs.
	expected = max(expected, (1.1*other-r.rungs[r.chosen].fixed)/r.rungs[r.chosen].perPass)
	for i := r.chosen; i < len(r.rungs); i++ {
		r.passes[i] = max(r.passes[i], expected)
	}
	return true
}

// settled learns from a window. Rungs that are out of use slowly look better again, so that they
// get another chance as the run calms down.
func (r *windowRule) settled(steps int64, passes int) {
	const memory, patience = 4, 200 // in windows
	for i := 1; i < len(r.passes); i++ {
		length, calm := r.rungs[i].steps, r.rungs[i].calm
		switch {
		case i == r.chosen && 2*steps > length:
			r.passes[i] += (float64(passes) - r.passes[i]) / memory
		case i > r.chosen && r.passes[i] < r.passes[i-1]:
			r.passes[i] = r.passes[i-1]
		case r.passes[i] > calm:
			r.passes[i] -= float64((r.passes[i] - calm) * float64(steps) / float64(patience*max(length, steps)))
		}
	}
}
