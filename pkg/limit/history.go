package limit

import (
	"math"
	"slices"
	"sync"

	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// history gives a solution's law at any time, by replaying its nodes through the recorded residuals.
type history struct {
	dynamics *transport.Dynamics
	// general is the same field, for particles that need not share the nodes' bias.
	general field.Field
	breaks  []float64 // the times u from which a replay can start

	lock   sync.Mutex
	kept   map[int]field.Nodes // the law at every stride-th break, and at the last one used
	stride int
	recent int
}

// open makes a solution ready for use, once it is solved or loaded.
func (s *Solution) open(job *work.Job) {
	s.Sampled = s.run.Sampled
	h := &history{dynamics: s.build(job, s.run.Spec), breaks: []float64{0}, kept: map[int]field.Nodes{}}
	h.general = h.dynamics.Field
	if spec := s.run.Spec; spec.Fixed {
		spec.Fixed = false
		h.general = spec.Build(job, s.unit, s.model.Loss)
	}
	path := s.run.Path
	path.Attach(h.dynamics)
	// Scattered nodes are drawn again when they are wanted, which spares the room.
	if s.run.Scattered > 0 {
		path.Start = field.Nodes{}
		if path.Forgetful {
			path.Start = s.scatter(s.run.Scattered)
		}
	}
	if s.diffuses() {
		h.breaks = append(h.breaks, s.run.Ends...)
	} else {
		for _, leg := range path.Legs {
			h.breaks = append(h.breaks, leg.Step.To)
		}
	}
	h.stride = 1 + len(h.breaks)*s.nodeCount()*s.space.Width()/policy.Record
	s.history = h
}

// nodeCount is about the number of nodes in a law of the history.
func (s *Solution) nodeCount() int {
	switch r := s.run; {
	case r.GridPoints > 0:
		return int(math.Pow(float64(r.GridPoints), float64(len(s.gridColumns()))))
	case r.Scattered == 0:
		return len(r.Path.Start.Weights)
	// Other nodes than the solver's own lack the feedback that corrects theirs, and a large α would show that.
	case r.Path.Forgetful || !s.symmetric() || s.model.Alpha() > 1:
		return r.Scattered
	default:
		return min(r.Scattered, policy.StateNodes)
	}
}

// firstLaw is the history's law at time 0.
func (s *Solution) firstLaw() field.Nodes {
	if s.run.Scattered == 0 {
		return s.run.Path.Start
	}
	return s.scatter(s.nodeCount())
}

// breakBefore is the index of the last break up to the time u.
func (h *history) breakBefore(u float64) int {
	i, found := slices.BinarySearch(h.breaks, u)
	if !found {
		i--
	}
	return i
}

// lawAt returns the law at the time u. It goes from break to break, so what was kept does not change the bits.
func (s *Solution) lawAt(job *work.Job, u float64) field.Nodes {
	h, medium := s.history, s.medium(s.history.dynamics, s.run)
	wanted := h.breakBefore(u)
	h.lock.Lock()
	if len(h.kept) == 0 {
		h.kept[0] = s.firstLaw()
	}
	at := wanted
	for h.kept[at].Rows == nil {
		at--
	}
	law := h.kept[at]
	for at < wanted {
		law = s.carry(job, medium, law.Clone(), h.breaks[at], h.breaks[at+1])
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
	return s.carry(job, medium, law.Clone(), h.breaks[wanted], u)
}

// carry replays a law, which it overwrites, from a break to a later time.
func (s *Solution) carry(job *work.Job, medium diffuse.Medium, law field.Nodes, from, to float64) field.Nodes {
	if s.diffuses() {
		noisy := diffuse.Run{Dynamics: s.history.dynamics, Medium: medium, Heat: s.clock.heat}
		return noisy.Replay(job, s.run.Path, s.run.Ends, law, from, to)
	}
	law.Rows = s.run.Path.Replay(job, law.Rows, from, []float64{to}, nil)
	return law
}

// follow shows at each stop a law that starts at time 0 and does not move the residual. It overwrites the law.
// The medium matters only if there is noise.
func (s *Solution) follow(
	job *work.Job, medium diffuse.Medium, law field.Nodes, stops []float64, show transport.Observer,
) {
	if !s.diffuses() {
		s.run.Path.Follow(job, law.Rows, stops, func(i int, rows []float64) {
			show(i, field.Nodes{Rows: rows, Weights: law.Weights})
		})
		return
	}
	from := 0.0
	for i, u := range stops {
		reached := s.history.breaks[s.history.breakBefore(u)]
		law, from = s.carry(job, medium, law, from, reached), reached
		now := s.carry(job, medium, law.Clone(), from, u)
		if job.Err() != nil {
			return
		}
		show(i, now)
	}
}
