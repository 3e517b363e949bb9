package study

import (
	"context"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// pieceSeconds is about how long one call of an observed engine may take. It is well within the grace period.
const pieceSeconds = 1

// interruptible lets an observation be given up without harm to the particles. A call that is cancelled breaks an
// engine, so each call is kept short and runs under engineCtx. The caller's context is checked between calls.
type interruptible struct {
	particles.Engine
	engineCtx context.Context
	piece     int // the most samples that one call evaluates
}

func (r *runner) interruptible(engineCtx context.Context) interruptible {
	sizes := layout.Of(r.trained)
	// Pieces of whole blocks are computed just as one long call would be.
	block := sizes.HeldOutSamples()
	samples := min(pieceSeconds*float64(r.ownThreads())/sizes.PredictSeconds(), 1<<30)
	return interruptible{r.session, engineCtx, max(int(samples)/block, 1) * block}
}

func (s interruptible) Evaluate(ctx context.Context, first, count int, out *particles.Outcome) error {
	out.Labels, out.Sums = out.Labels[:0], out.Sums[:0]
	var part particles.Outcome
	for done := 0; done < count; done += s.piece {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.Engine.Evaluate(s.engineCtx, first+done, min(s.piece, count-done), &part); err != nil {
			return err
		}
		out.Labels, out.Sums = append(out.Labels, part.Labels...), append(out.Sums, part.Sums...)
	}
	return nil
}

func (s interruptible) Summarise(ctx context.Context) (particles.Summary, error) {
	if err := ctx.Err(); err != nil {
		return particles.Summary{}, err
	}
	return s.Engine.Summarise(s.engineCtx)
}

func (s interruptible) Project(ctx context.Context, span model.Span, onto model.Projection) ([]float64, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.Engine.Project(s.engineCtx, span, onto)
}

func (s interruptible) Export(ctx context.Context, span model.Span) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.Engine.Export(s.engineCtx, span)
}
