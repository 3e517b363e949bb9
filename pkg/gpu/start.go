package gpu

import (
	"context"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// begin puts the particles where a state has them, or else at the model's start.
func (s *Shard) begin(q *driver.Queue, start particles.Start) error {
	m, ctx := s.model, context.Background()
	defer q.Wait()
	if start.State != nil || m.Init.Rows != nil {
		return inPieces(ctx, q, s.span, m.Width(), func(piece model.Span) error {
			state, err := start.StateOf(m.Model, piece)
			if err == nil {
				s.unpack(q, piece, state)
			}
			return err
		})
	}
	argument := startArgument{
		shard: s.argument(), seed: m.StartSeed(), a: lawOf(m.Init.A), b: lawOf(m.Init.B),
		scale: m.Init.W.Scale, sphere: asInt[int64](m.Init.W.Kind == model.Sphere),
		radius: m.Sphere, mirror: asInt[int64](m.Init.Mirror),
	}
	if m.Init.A.Kind != model.Uniform && m.Init.B.Kind != model.Uniform {
		driver.Launch(q, "start", s.tiles, lanes, 0, argument)
		return nil
	}
	// A uniform law goes through erf, whose last bits only the host's own code gives.
	argument.a, argument.b = lawArgument{scale: 1}, lawArgument{scale: 1}
	driver.Launch(q, "start", s.tiles, lanes, 0, argument)
	return inPieces(ctx, q, s.span, kernel.RowW, func(piece model.Span) error {
		s.drawScalars(q, piece)
		return nil
	})
}

func lawOf(law model.Law) lawArgument {
	if law.Kind == model.Constant {
		law.Scale = 0
	}
	return lawArgument{mean: law.Mean, scale: law.Scale, signs: asInt[int64](law.Kind == model.Signs)}
}

// drawScalars turns an a and a b that began as standard normals into draws from their laws.
func (s *Shard) drawScalars(q *driver.Queue, piece model.Span) {
	start, state := s.model.Init, make([]byte, piece.Len()*kernel.RowW*wordBytes)
	s.pack(q, piece, state)
	rows := particles.DecodeRows(state)
	for i := range piece.Len() {
		row, sign := rows[i*kernel.RowW:], 1.0
		if start.Mirror && (piece.From+i)%2 == 1 {
			sign = -1
		}
		row[kernel.RowA] = sign * start.A.Draw(sign*row[kernel.RowA])
		row[kernel.RowB] = start.B.Draw(row[kernel.RowB])
	}
	s.unpack(q, piece, particles.EncodeRows(rows))
}
