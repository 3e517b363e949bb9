package fanout

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// replayNumbers is about how much of the log one order carries: half a chunk.
const replayNumbers = 1 << 16

// Exchange implements particles.Engine.
func (e *Engine) Exchange(ctx context.Context, commit, guess []float64, out *particles.Outcome) error {
	if err := e.layout.CheckExchange(e.step, len(commit), len(guess)); err != nil {
		return err
	}
	if most := max(len(commit), len(guess)); most > wire.MaxSamples {
		return fmt.Errorf("window × batch is %d samples, and a cluster takes at most %d", most, wire.MaxSamples)
	}
	if e.balancer.due() && !e.moving {
		e.moving = e.worthMoving()
	}
	if e.moving || len(e.log) > e.logLimit {
		toRest := (e.layout.RestAfter(e.step) - e.step) * int64(e.layout.BatchSize())
		if toRest <= int64(len(commit)) {
			if err := e.exchange(ctx, commit[:toRest], nil, out); err != nil {
				return err
			}
			if err := e.tidy(ctx); err != nil {
				return err
			}
			commit = commit[toRest:]
		}
	}
	return e.exchange(ctx, commit, guess, out)
}

func (e *Engine) exchange(ctx context.Context, commit, guess []float64, out *particles.Outcome) error {
	// Logging first means that a shard rebuilt during this call has the commit already.
	steps := int64(len(commit) / e.layout.BatchSize())
	e.log = append(e.log, commit...)
	e.step += steps
	e.balancer.steps += steps
	reset(out, len(guess))
	err := e.ask(ctx, question{
		span: e.all(),
		order: func(s *shard, _ model.Span) *pb.Order {
			exchange := &pb.Exchange{Commit: e.log[s.applied:], Guess: guess, Labels: s.givesLabels()}
			s.applied = len(e.log)
			return &pb.Order{Kind: &pb.Order_Exchange{Exchange: exchange}}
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
	batch := e.layout.BatchSize()
	for part := range slices.Chunk(e.log, max(replayNumbers/batch, 1)*batch) {
		if _, err := s.call(&pb.Order{Kind: &pb.Order_Exchange{Exchange: &pb.Exchange{Commit: part}}}); err != nil {
			return err
		}
	}
	s.applied = len(e.log)
	return nil
}

func reset(out *particles.Outcome, samples int) {
	out.Labels = slices.Grow(out.Labels[:0], samples)[:samples]
	out.Sums = slices.Grow(out.Sums[:0], samples)[:samples]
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
