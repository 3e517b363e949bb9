package fanout

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// replayResiduals is about how much of the log one order carries: a chunk.
const replayResiduals = 1 << 16

// residuals are those of consecutive samples, as Exchange takes them. The two lists are equally long.
type residuals struct{ commit, tried []float64 }

func (r residuals) len() int { return len(r.commit) }

func (r residuals) slice(from, to int) residuals {
	return residuals{r.commit[from:to], r.tried[from:to]}
}

// order commits the residuals.
func (r residuals) order(guess []float64, withLabels bool) *pb.Order {
	exchange := &pb.Exchange{Commit: r.commit, Guess: guess, Labels: withLabels}
	if !slices.Equal(r.tried, r.commit) {
		exchange.Tried = r.tried
	}
	return &pb.Order{Kind: &pb.Order_Exchange{Exchange: exchange}}
}

// Exchange implements particles.Engine.
func (e *Engine) Exchange(ctx context.Context, commit, tried, guess []float64, out *particles.Outcome) error {
	if len(tried) == 0 {
		tried = commit
	}
	if err := e.layout.CheckExchange(e.step, len(commit), len(tried), len(guess)); err != nil {
		return err
	}
	if most := max(len(commit), len(guess)); most > wire.MaxResiduals {
		return fmt.Errorf("window × batch × outputs is %d, and a cluster takes at most %d", most, wire.MaxResiduals)
	}
	if e.balancer.due() && !e.moving {
		e.moving = e.worthMoving()
	}
	settled := residuals{commit, tried}
	if e.moving || e.log.len() > e.logLimit {
		toBoundary := int(e.layout.BoundaryFrom(e.step)-e.step) * e.layout.ResidualsPerStep()
		if toBoundary <= settled.len() {
			if err := e.exchange(ctx, settled.slice(0, toBoundary), nil, out); err != nil {
				return err
			}
			if err := e.compact(ctx); err != nil {
				return err
			}
			settled = settled.slice(toBoundary, settled.len())
		}
	}
	return e.exchange(ctx, settled, guess, out)
}

func (e *Engine) exchange(ctx context.Context, settled residuals, guess []float64, out *particles.Outcome) error {
	// Logging first means that a shard rebuilt during this call has the commit already.
	e.log = residuals{append(e.log.commit, settled.commit...), append(e.log.tried, settled.tried...)}
	steps := int64(settled.len() / e.layout.ResidualsPerStep())
	e.step += steps
	e.balancer.steps += steps
	reset(out, len(guess))
	err := e.ask(ctx, question{
		span: e.all(),
		order: func(s *shard, _ model.Span) *pb.Order {
			news := e.log.slice(s.applied, e.log.len())
			s.applied = e.log.len()
			return news.order(guess, s.givesLabels())
		},
		take: func(s *shard, _ model.Span, reply *pb.Reply) error {
			if err := mergeOutcome(out.Labels, out.Sums, s, reply); err != nil {
				return err
			}
			e.balancer.record(s.worker.ID, time.Duration(max(reply.GetBusyNanoseconds(), 0)).Seconds())
			out.AddFeedback(reply.GetFeedback())
			return nil
		},
	})
	if err != nil {
		e.dropAll() // some may have missed the commit
	}
	return err
}

// replay commits the log on a new shard.
func (e *Engine) replay(s *shard) error {
	perStep := e.layout.ResidualsPerStep()
	for part := range (model.Span{To: e.log.len()}).Pieces(max(replayResiduals/perStep, 1) * perStep) {
		if _, err := s.call(e.log.slice(part.From, part.To).order(nil, false)); err != nil {
			return err
		}
	}
	s.applied = e.log.len()
	return nil
}

func reset(out *particles.Outcome, count int) {
	out.Labels, out.Sums = engine.Resized(out.Labels, count), engine.Resized(out.Sums, count)
	clear(out.Sums)
	out.Feedback = out.Feedback[:0]
}

func mergeOutcome(labels []float64, sums []particles.Sum, from *shard, reply *pb.Reply) error {
	if from.givesLabels() {
		if err := fill(labels, reply.GetLabels()); err != nil {
			return err
		}
	}
	return wire.MergeSums(sums, reply.GetSums())
}

func fill[T any](into, values []T) error {
	if len(values) != len(into) {
		return fmt.Errorf("%d values came instead of %d", len(values), len(into))
	}
	copy(into, values)
	return nil
}
