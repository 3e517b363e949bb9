// Package cpu holds particles in this process's memory, and steps them with the vector kernels.
//
// A Shard is cut into parts, one or more for each thread. For each call, a part asks its commit log what has to be
// computed, and writes that down as a plan: a list of kernel calls. It then takes its tiles through the whole plan, a
// few at a time, so that each tile is loaded into the cache once.
package cpu

import (
	"cmp"
	"context"
	"errors"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/team"
	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/model"
)

// span is a range of particles, tiles, rows or samples.
type span = model.Span

// Shard is a particles.Engine for a span of the particles.
//
// Its threads are like workers: each part makes its own samples, so that only residuals and sums
// pass between cores.
type Shard struct {
	model       layout.Layout
	span        span
	parts       []*part
	team        *team.Team
	threads     int
	stepSeconds float64
	means       []*formula.Formula // compiled on first use
	broken      error

	runPart func(index int)
	_       [cacheLine]byte // only the call changes between exchanges
	call    call
}

const cacheLine = 64

// call is what the parts are asked, kept in one place so that an exchange allocates nothing.
type call struct {
	ctx                  context.Context
	commit, tried, guess []float64
	heldOut              span
}

// NewShard makes the particles of a span, which must be whole slabs. It refuses a model that is Unsupported by its
// layout.
func NewShard(
	trained *model.Model, particles span, start engine.Start, threads int, kernels *kernel.Set,
) (*Shard, error) {
	if err := layout.CheckShard(trained, particles, start); err != nil {
		return nil, err
	}
	m := layout.Of(trained)
	if err := m.Unsupported(); err != nil {
		return nil, err
	}
	slabs := span{From: m.SlabAt(particles.From), To: m.SlabAt(particles.To)}
	count := m.Parts(slabs, threads)
	s := &Shard{model: m, span: particles, threads: min(threads, count), parts: make([]*part, count)}
	s.stepSeconds = m.StepSeconds() * float64(particles.Len()) / float64(m.N)
	s.team = team.New(s.threads)
	s.runPart = func(index int) { s.parts[index].answer(&s.call) }

	errs := make([]error, count)
	s.team.Run(s.threads, count, func(i int) {
		own := span{From: slabs.From + i*slabs.Len()/count, To: slabs.From + (i+1)*slabs.Len()/count}
		s.parts[i] = newPart(m, own, start.Step, kernels, m.Policy(particles.Len(), s.threads, kernels))
		errs[i] = s.parts[i].open(start.State == nil)
	})
	err := cmp.Or(errs...)
	for i := 0; err == nil && start.State != nil && i < count; i++ { // in order, since the state may be a stream
		err = s.parts[i].read(start)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Exchange implements particles.Engine.
func (s *Shard) Exchange(ctx context.Context, commit, tried, guess []float64, out *engine.Outcome) error {
	if s.broken != nil {
		return s.broken
	}
	if err := s.parts[0].log.Check(len(commit), len(tried), len(guess)); err != nil {
		return err
	}
	steps := max(len(commit), len(guess)) / s.model.ResidualsPerStep()
	return s.ask(call{ctx: ctx, commit: commit, tried: tried, guess: guess}, float64(steps)*s.stepSeconds, out)
}

// ask gives a call to every part, and merges the answers. The estimated seconds decide how many threads are worth
// waking.
func (s *Shard) ask(c call, seconds float64, out *engine.Outcome) error {
	s.call = c
	s.team.Run(int(min(seconds/layout.ThreadSeconds, float64(s.threads))), len(s.parts), s.runPart)
	for i, p := range s.parts {
		if p.err != nil {
			s.broken = p.err
			return p.err
		}
		switch {
		case out == nil:
			continue
		case i == 0:
			out.Labels, out.Sums = append(out.Labels[:0], p.out.Labels...), append(out.Sums[:0], p.out.Sums...)
			out.Feedback = out.Feedback[:0]
		default:
			engine.MergeSums(out.Sums, p.out.Sums)
		}
		out.AddFeedback(p.out.Feedback)
	}
	return nil
}

// Kernel implements particles.Engine.
func (s *Shard) Kernel() string { return s.parts[0].kernels.Name }

// Close implements particles.Engine.
func (s *Shard) Close() error {
	s.team.Close()
	for _, p := range s.parts {
		p.release()
	}
	s.broken = engine.ErrClosed
	return nil
}
