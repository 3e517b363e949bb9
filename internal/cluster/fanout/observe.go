package fanout

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// outcomeBytes is what a label and its sum take in a reply.
const outcomeBytes = 8 + 16

// Evaluate implements particles.Engine.
func (e *Engine) Evaluate(ctx context.Context, first, count int, out *particles.Outcome) error {
	k := e.layout.Outputs()
	reset(out, count*k)
	for part := range (model.Span{To: count}).Pieces(wire.RowsPerChunk(k * outcomeBytes)) {
		from, size := int64(first+part.From), int64(part.Len())
		err := e.ask(ctx, question{
			span: e.all(),
			order: func(s *shard, _ model.Span) *pb.Order {
				evaluate := &pb.Evaluate{First: from, Count: size, Labels: s.givesLabels()}
				return &pb.Order{Kind: &pb.Order_Evaluate{Evaluate: evaluate}}
			},
			take: func(s *shard, _ model.Span, reply *pb.Reply) error {
				return mergeOutcome(out.Labels[part.From*k:part.To*k], out.Sums[part.From*k:part.To*k], s, reply)
			},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Summarise implements particles.Engine.
func (e *Engine) Summarise(ctx context.Context) (particles.Summary, error) {
	var total particles.Summary
	err := e.ask(ctx, question{
		span: e.all(),
		order: func(*shard, model.Span) *pb.Order {
			return &pb.Order{Kind: &pb.Order_Summarise{Summarise: &pb.Summarise{}}}
		},
		take: func(_ *shard, part model.Span, reply *pb.Reply) error {
			summary, err := wire.DecodeSummary(reply, part.Len(), len(e.layout.Means()))
			if err == nil {
				total.Merge(summary)
			}
			return err
		},
	})
	return total, err
}

// Project implements particles.Engine.
func (e *Engine) Project(ctx context.Context, span model.Span, onto model.Projection) ([]float64, error) {
	if err := onto.Check(e.layout.Layout()); err != nil {
		return nil, err
	}
	order := func(_ *shard, part model.Span) *pb.Order {
		return &pb.Order{Kind: &pb.Order_Project{Project: wire.EncodeProject(part, onto)}}
	}
	return gather(ctx, e, span, onto.Width(), order, (*pb.Reply).GetRows)
}

// Export implements particles.Engine.
func (e *Engine) Export(ctx context.Context, span model.Span) ([]byte, error) {
	order := func(_ *shard, part model.Span) *pb.Order {
		return &pb.Order{Kind: &pb.Order_Export{Export: wire.EncodeSpan(part)}}
	}
	return gather(ctx, e, span, e.layout.StateSize(), order, (*pb.Reply).GetState)
}

// gather collects a row of width values for each particle of the span, a chunk at a time.
func gather[T byte | float64](
	ctx context.Context, e *Engine, span model.Span, width int,
	order func(*shard, model.Span) *pb.Order, field func(*pb.Reply) []T,
) ([]T, error) {
	if span.Len() < 0 || overlap(span, e.all()) != span {
		return nil, fmt.Errorf("particles %d to %d are not among the %d", span.From, span.To, e.layout.N)
	}
	rows := make([]T, span.Len()*width)
	take := func(_ *shard, part model.Span, reply *pb.Reply) error {
		return fill(rows[(part.From-span.From)*width:(part.To-span.From)*width], field(reply))
	}
	for chunk := range span.Pieces(wire.RowsPerChunk(width * binary.Size(T(0)))) {
		if err := e.ask(ctx, question{span: chunk, order: order, take: take}); err != nil {
			return nil, err
		}
	}
	return rows, nil
}
