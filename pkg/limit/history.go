package limit

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// history moves particles along a run, through its recorded residuals.
//
// It also gives the run's own law at any time. For that it keeps the law at the starts of some steps, as many as memory
// allows, and replays from the nearest.
type history struct {
	*setting
	run
	pass  // the one of the run's Passes that is replayed
	moves *flow.Dynamics
	// general is the same field, for particles that need not share the nodes' bias.
	general field.Field
	starts  []float64  // the times u at which steps start, and then the end
	others  []*history // of the run's further Passes

	lock   sync.Mutex
	kept   map[int]field.Nodes // the run's own law at every stride-th of the starts, and at the most recent one
	stride int
	recent int
	// Several observed times often fall in one step, so the last step that was entered is kept, with its index.
	entered     *flow.Interpolant
	enteredStep int
}

// open makes a solution ready for use, once it is solved or loaded.
func (s *Solution) open(job *work.Job, fine run, quick *run) {
	s.Sampled, s.space = fine.Sampled, fine.Field.Describe().Space
	s.Projection, s.Axes = s.view()
	s.fine = newHistory(job, &s.setting, fine)
	s.quick = s.fine
	if quick != nil {
		s.quick = newHistory(job, &s.setting, *quick)
	}
}

func newHistory(job *work.Job, s *setting, r run) *history {
	h := newPassHistory(job, s, r, r.Passes[0])
	for _, other := range r.Passes[1:] {
		h.others = append(h.others, newPassHistory(job, s, r, other))
	}
	return h
}

func newPassHistory(job *work.Job, s *setting, r run, p pass) *history {
	h := &history{setting: s, run: r, pass: p, moves: s.build(job, r.Field, r.TimeLevel), kept: map[int]field.Nodes{}}
	h.starts = append([]float64{0}, p.Ends...)
	h.general = h.moves.Field.AnyBias()
	p.Path.Attach(h.moves)
	if s.Discrete {
		s.descent().Attach(p.Path)
	}
	// Quasi-random nodes are drawn again when they are wanted, which saves memory.
	if r.Nodes.Kind == sampledNodes {
		p.Path.Start = field.Nodes{}
		if p.Path.Forgetful {
			p.Path.Start = s.weighted(r.Nodes.Size)
		}
	}
	h.stride = 1 + len(h.starts)*h.nodeCount()*s.space.Width()/policy.Record
	return h
}

// nodeCount is about the number of nodes in the history's own law.
func (h *history) nodeCount() int {
	switch {
	case h.Nodes.Kind == gridNodes:
		return int(math.Pow(float64(h.Nodes.Size), float64(len(h.gridColumns()))))
	case h.Nodes.Kind == quadratureNodes:
		return h.Nodes.Size
	// The residual was computed from the solver's own nodes, so the flow has corrected their sampling error in ŷ. A
	// smaller set that is only replayed keeps its sampling error, and a large α would magnify it.
	case h.Path.Forgetful || !h.symmetric() || h.model.Alpha() > 1:
		return h.Nodes.Size
	}
	return min(h.Nodes.Size, h.nodeRoom()*policy.StateNodes)
}

// firstLaw is that law at time 0. Do not change it.
func (h *history) firstLaw() field.Nodes {
	if h.Nodes.Kind != sampledNodes {
		return h.Path.Start
	}
	return h.weighted(h.nodeCount())
}

// diffuser returns the one that added the noise to the run's own law.
func (h *history) diffuser() diffuse.Diffuser {
	if h.Nodes.Kind == gridNodes {
		return h.newGrid(h.moves, h.Nodes.Size)
	}
	return ownNoise(h.moves, h.Nodes.Size)
}

// heat divides that of a step between its two ends, as the run did.
func (h *history) heat(from, to float64) (early, late float64) {
	if !h.HeatByHalves {
		return h.clock.heat(from, to)
	}
	first, second := h.clock.heat(from, (from+to)/2)
	third, fourth := h.clock.heat((from+to)/2, to)
	return first + second, third + fourth
}

// stepAt is the index of the last of the starts that is not after the time u.
func (h *history) stepAt(u float64) int {
	i, found := slices.BinarySearch(h.starts, u)
	if !found {
		i--
	}
	return i
}

// lawAt returns the law at the time u. That of a grid is extrapolated as its risk is, and has some negative weights.
func (h *history) lawAt(job *work.Job, u float64) field.Nodes {
	law := h.replayTo(job, u).Times(h.Weight)
	for _, other := range h.others {
		part := other.replayTo(job, u).Times(other.Weight)
		law = field.Nodes{Rows: append(law.Rows, part.Rows...), Weights: append(law.Weights, part.Weights...)}
	}
	return law
}

// replayTo returns the run's own law. It goes one step at a time, so the result does not depend on what was kept.
func (h *history) replayTo(job *work.Job, u float64) field.Nodes {
	diffuser, wanted := h.diffuser(), h.stepAt(u)
	h.lock.Lock()
	if len(h.kept) == 0 {
		h.kept[0] = h.firstLaw()
	}
	at := wanted
	for h.kept[at].Rows == nil {
		at--
	}
	law := h.kept[at]
	for at < wanted {
		if h.entered != nil && h.enteredStep == at {
			law.Rows, h.entered = h.entered.At(job, h.starts[at+1]), nil
		} else {
			law = h.carry(job, diffuser, law.Clone(), h.starts[at], h.starts[at+1])
		}
		if job.Err() != nil {
			break
		}
		if h.recent%h.stride != 0 {
			delete(h.kept, h.recent)
		}
		at++
		h.kept[at], h.recent = law, at
	}
	h.lock.Unlock()
	if h.diffuses() || u == h.starts[wanted] || job.Err() != nil {
		return h.carry(job, diffuser, law.Clone(), h.starts[wanted], u)
	}
	return field.Nodes{Rows: h.enter(job, law, wanted).At(job, u), Weights: law.Weights}
}

// enter returns the interpolant of a step, given the law at its start.
func (h *history) enter(job *work.Job, law field.Nodes, step int) *flow.Interpolant {
	h.lock.Lock()
	entered, known := h.entered, h.entered != nil && h.enteredStep == step
	h.lock.Unlock()
	if known {
		return entered
	}
	entered = h.Path.Interpolate(job, slices.Clone(law.Rows), h.starts[step])
	if job.Err() == nil { // or it is incomplete
		h.lock.Lock()
		h.entered, h.enteredStep = entered, step
		h.lock.Unlock()
	}
	return entered
}

// carry replays a law, which it overwrites, from the start of a step to a later time. Only noise needs the diffuser.
func (h *history) carry(job *work.Job, d diffuse.Diffuser, law field.Nodes, from, to float64) field.Nodes {
	if !h.diffuses() {
		return field.Nodes{Rows: h.Path.Replay(job, law.Rows, from, to), Weights: law.Weights}
	}
	h.noisy(d, []float64{to}).Replay(job, h.Path, h.Ends, law, from, func(_ int, now field.Nodes) { law = now })
	return law
}

// noisy returns the splitting that the run took, with any diffuser.
func (h *history) noisy(d diffuse.Diffuser, stops []float64) diffuse.Run {
	return diffuse.Run{Dynamics: h.moves, Diffuser: d, Heat: h.heat, Clock: stops, Descent: h.Path.Descent()}
}

// follow replays a law from time 0, and passes it to show at each of the times. The law has no effect on the residual,
// and is overwritten.
func (h *history) follow(job *work.Job, d diffuse.Diffuser, law field.Nodes, times []float64, show flow.Observer) {
	stops := h.clock.at(times)
	if h.diffuses() {
		h.noisy(d, stops).Replay(job, h.Path, h.Ends, law, 0, show)
		return
	}
	h.Path.Follow(job, law.Rows, stops, func(i int, rows []float64) {
		show(i, field.Nodes{Rows: rows, Weights: law.Weights})
	})
}

// trace returns whole particles at each of the times. A direction within a block never changes, or with noise stays
// uniform.
func (h *history) trace(job *work.Job, diffuser diffuse.Diffuser, rows, times []float64) [][]float64 {
	tracers := make([][]float64, len(times))
	if len(rows) == 0 {
		return tracers
	}
	reduced, directions := h.space.Reduce(job, rows)
	starts := field.Equal(h.moves.Constrain(reduced), h.space.Width())
	h.follow(job, diffuser, starts, times, func(i int, law field.Nodes) {
		tracers[i] = make([]float64, len(rows))
		h.space.Lift(job, tracers[i], law.Rows, directions)
		for row := range slices.Chunk(tracers[i], h.model.Width()) {
			if !isFinite(row) {
				floats.AddConst(math.NaN(), row)
			}
		}
	})
	return tracers
}
