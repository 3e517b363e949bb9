package particles

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/kernel/tabulate"
	"github.com/meanfield/meanfield/internal/team"
)

// Options say how a shard computes. The zero value is the fastest choice.
type Options struct {
	Threads int    // at most GOMAXPROCS are used; they never change the bits
	Kernel  string // one of Kernels()
}

// Kernels lists the tiers that this CPU runs, best first. Tiers agree to rounding.
func Kernels() (names []string) {
	for _, set := range kernel.Tiers {
		names = append(names, set.Name)
	}
	return names
}

// Shard is an Engine that holds a span of the particles in this process's memory.
// After a call that was cancelled, it can only be closed.
//
// Its threads are like workers: each part makes its own samples, so that only residuals and sums
// pass between cores.
type Shard struct {
	model    layout.Layout
	span     Span
	parts    []*part
	team     *team.Team
	threads  int
	stepWork float64
	broken   error

	runPart func(index int)
	_       [64]byte // only the call changes between exchanges
	call    call
}

// call is what the parts are asked, kept in one place so that an exchange allocates nothing.
type call struct {
	ctx           context.Context
	commit, guess []float64
	heldOut       Span
}

var _ Engine = (*Shard)(nil)

// NewShard makes the particles of a span, which must be whole slabs. The model must not change
// while the shard is open.
func NewShard(model *Model, span Span, start Start, o Options) (*Shard, error) {
	if err := CheckShard(model, span, start); err != nil {
		return nil, err
	}
	m := layout.Of(model)
	kernels, err := kernel.Named(o.Kernel)
	if err != nil {
		return nil, err
	}
	threads := runtime.GOMAXPROCS(0)
	if o.Threads > 0 {
		threads = min(threads, o.Threads)
	}
	slabs := Span{From: m.SlabAt(span.From), To: m.SlabAt(span.To)}
	count := m.Parts(slabs, threads)
	s := &Shard{model: m, span: span, threads: min(threads, count), parts: make([]*part, count)}
	s.stepWork = m.StepWork() * float64(span.Len()) / float64(m.N)
	s.team = team.New(s.threads)
	s.runPart = func(index int) { s.parts[index].answer(s.call) }

	errs := make([]error, count)
	s.team.Run(s.threads, count, func(i int) {
		own := Span{From: slabs.From + i*slabs.Len()/count, To: slabs.From + (i+1)*slabs.Len()/count}
		s.parts[i] = newPart(m, own, start.Step, kernels, m.Policy(span.Len(), s.threads))
		errs[i] = s.parts[i].open(start.State == nil)
	})
	if err = cmp.Or(errs...); err == nil && start.State != nil {
		err = s.read(start.State)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// CheckShard reports why no engine can hold this span from this start.
func CheckShard(m *Model, span Span, start Start) error {
	if err := m.Validate(); err != nil {
		return err
	}
	if _, err := tabulate.Activation(m.Activation); err != nil {
		return err
	}
	l := layout.Of(m)
	if span.From < 0 || span.From >= span.To || span.To > m.N || l.SlabSpan(l.SlabAt(span.From), l.SlabAt(span.To)) != span {
		return fmt.Errorf("particles %d to %d are not whole slabs", span.From, span.To)
	}
	if l.RestAfter(start.Step) != start.Step || (start.Step != 0 && start.State == nil) {
		return fmt.Errorf("no shard can start at step %d", start.Step)
	}
	return nil
}

func (s *Shard) read(state io.ReaderAt) error {
	size := s.model.StateSize()
	section := io.NewSectionReader(state, int64(s.span.From)*int64(size), int64(s.span.Len())*int64(size))
	reader := bufio.NewReaderSize(section, min(s.span.Len()*size, 1<<20))
	for _, p := range s.parts {
		if err := p.read(reader); err != nil {
			return fmt.Errorf("reading the starting particles: %w", err)
		}
	}
	return nil
}

// Exchange implements Engine.
func (s *Shard) Exchange(ctx context.Context, commit, guess []float64, out *Outcome) error {
	if s.broken != nil {
		return s.broken
	}
	if err := s.model.CheckExchange(s.parts[0].stepAfter(len(s.parts[0].log)), len(commit), len(guess)); err != nil {
		return err
	}
	steps := max(len(commit), len(guess)) / s.model.BatchSize()
	return s.ask(call{ctx: ctx, commit: commit, guess: guess}, float64(steps)*s.stepWork, out)
}

// With less work than this, a thread costs more to call than it saves.
const threadWork = 1e5

// ask puts a call of about so many multiply-adds to every part, and merges the answers.
func (s *Shard) ask(c call, work float64, out *Outcome) error {
	s.call = c
	s.team.Run(int(min(work/threadWork, float64(s.threads))), len(s.parts), s.runPart)
	for i, p := range s.parts {
		if p.err != nil {
			s.broken = p.err
			return p.err
		}
		switch {
		case out == nil:
		case i == 0:
			out.Labels, out.Sums = append(out.Labels[:0], p.out.Labels...), append(out.Sums[:0], p.out.Sums...)
		default:
			for k, sum := range p.out.Sums {
				out.Sums[k].Merge(sum)
			}
		}
	}
	if out != nil {
		s.findFeedback(out)
	}
	return nil
}

// Kernel implements Engine.
func (s *Shard) Kernel() string { return s.parts[0].kernels.Name }

// Close implements Engine.
func (s *Shard) Close() error {
	s.team.Close()
	for _, p := range s.parts {
		p.release()
	}
	s.broken = errors.New("the shard is closed")
	return nil
}
