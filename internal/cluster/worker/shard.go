package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// timeSlice is how long a serial run trains before it reports and lets others have the thread.
const timeSlice = 500 * time.Millisecond

// shard carries out orders on an engine.
type shard struct {
	layout  layout.Layout
	span    model.Span
	threads int
	engine  particles.Engine
	trainer *particles.Trainer // of a serial run
	outcome particles.Outcome
}

// serve returns only with an error.
func (s *shard) serve(ctx context.Context, stream Stream, threads *semaphore.Weighted, stuck func()) error {
	watchdog := time.AfterFunc(time.Hour, stuck)
	watchdog.Stop()
	for reply := new(pb.Reply); ; {
		if err := stream.Send(reply); err != nil {
			return err
		}
		order, err := stream.Recv()
		if err != nil {
			return err
		}
		if err := threads.Acquire(ctx, int64(s.threads)); err != nil {
			return err
		}
		watchdog.Reset(s.patience(order))
		began := time.Now()
		reply, err = s.carryOut(ctx, order)
		busy := time.Since(began)
		watchdog.Stop()
		threads.Release(int64(s.threads))
		if err != nil {
			return err
		}
		reply.BusyNanoseconds = int64(busy)
	}
}

// patience is far more than the slowest machine needs for an order.
func (s *shard) patience(order *pb.Order) time.Duration {
	const (
		slackSeconds     = 30
		mostSeconds      = 1e9   // keeps the Duration from overflowing
		pendingSamples   = 256   // committed earlier, and not yet worked off
		secondsPerWeight = 50e-9 // for each sample: hundreds of times the slowest kernel
		otherWeights     = 8     // a particle's activation costs as much as so many weights
		otherParticles   = 64    // making a sample costs as much as so many particles
		plainSlowness    = 100   // the plain engine takes about so many times as long as the vector kernels
	)
	exchange := order.GetExchange()
	residuals := len(exchange.GetCommit()) + len(exchange.GetGuess())
	samples := float64(residuals/s.layout.Outputs() + s.layout.Batch + pendingSamples)
	samples += float64(order.GetEvaluate().GetCount())
	weights := float64(s.span.Len()+otherParticles) * float64(s.layout.Width()+otherWeights)
	weights += float64(len(s.layout.Data.Target) + len(s.layout.Schedule)) // a formula costs about its length
	if s.engine.Kernel() == particles.Plain {
		weights *= plainSlowness
	}
	return time.Duration(min(slackSeconds+samples*weights*secondsPerWeight, mostSeconds)) * time.Second
}

func (s *shard) carryOut(ctx context.Context, order *pb.Order) (*pb.Reply, error) {
	switch order := order.GetKind().(type) {
	case *pb.Order_Exchange:
		return s.exchange(ctx, order.Exchange)
	case *pb.Order_Evaluate:
		return s.evaluate(ctx, order.Evaluate)
	case *pb.Order_Summarise:
		summary, err := s.engine.Summarise(ctx)
		return wire.EncodeSummary(summary), err
	case *pb.Order_Project:
		return s.project(ctx, order.Project)
	case *pb.Order_Export:
		return s.export(ctx, wire.DecodeSpan(order.Export))
	case *pb.Order_Advance:
		return s.advance(ctx, order.Advance.GetStop())
	}
	return nil, errors.New("this order does not suit an open shard")
}

func (s *shard) exchange(ctx context.Context, order *pb.Exchange) (*pb.Reply, error) {
	if s.trainer != nil {
		return nil, errors.New("a serial run takes no residuals")
	}
	if len(order.GetGuess()) > wire.MaxResiduals {
		return nil, fmt.Errorf("at most %d residuals can be tried at once", wire.MaxResiduals)
	}
	err := s.engine.Exchange(ctx, order.GetCommit(), order.GetTried(), order.GetGuess(), &s.outcome)
	return s.outcomeReply(order.GetLabels()), err
}

func (s *shard) evaluate(ctx context.Context, order *pb.Evaluate) (*pb.Reply, error) {
	first, count := order.GetFirst(), order.GetCount()
	if first < 0 || count < 0 || count > int64(wire.MaxResiduals/s.layout.Outputs()) || first+count < 0 {
		return nil, fmt.Errorf("%d samples from number %d cannot be evaluated at once", count, first)
	}
	err := s.engine.Evaluate(ctx, int(first), int(count), &s.outcome)
	return s.outcomeReply(order.GetLabels()), err
}

func (s *shard) outcomeReply(withLabels bool) *pb.Reply {
	reply := &pb.Reply{Sums: wire.EncodeSums(s.outcome.Sums), Feedback: s.outcome.Feedback}
	if withLabels {
		reply.Labels = s.outcome.Labels
	}
	return reply
}

func (s *shard) project(ctx context.Context, order *pb.Project) (*pb.Reply, error) {
	span, onto := wire.DecodeProject(order, s.layout.Outputs())
	if err := s.checkChunk(span, 8*onto.Width()); err != nil {
		return nil, err
	}
	rows, err := s.engine.Project(ctx, span, onto)
	return &pb.Reply{Rows: rows}, err
}

func (s *shard) export(ctx context.Context, span model.Span) (*pb.Reply, error) {
	if err := s.checkChunk(span, s.layout.StateSize()); err != nil {
		return nil, err
	}
	state, err := s.engine.Export(ctx, span)
	return &pb.Reply{State: state}, err
}

func (s *shard) checkChunk(span model.Span, rowBytes int) error {
	inside := s.span.From <= span.From && span.From <= span.To && span.To <= s.span.To
	if !inside || span.Len() > wire.RowsPerChunk(rowBytes) {
		return fmt.Errorf("particles %d to %d are not one chunk of this shard", span.From, span.To)
	}
	return nil
}

// advance goes from stop to stop, as the embedded worker does, until its time slice is over.
func (s *shard) advance(ctx context.Context, stop int64) (*pb.Reply, error) {
	if s.trainer == nil || stop < s.trainer.Step() || stop > s.layout.Steps {
		return nil, fmt.Errorf("this shard cannot train itself to step %d", stop)
	}
	var over atomic.Bool
	timer := time.AfterFunc(timeSlice, func() {
		over.Store(true)
		s.trainer.Pause()
	})
	defer timer.Stop()
	for s.trainer.Step() < stop && !over.Load() {
		err := s.trainer.Advance(ctx, min(s.layout.StopAfter(s.trainer.Step()), stop))
		if diverged, ok := errors.AsType[*particles.DivergedError](err); ok {
			return &pb.Reply{DivergedAt: &diverged.Step}, nil
		}
		if err != nil {
			return nil, err
		}
	}
	progress, err := json.Marshal(s.trainer.Progress())
	return &pb.Reply{Progress: progress}, err
}
