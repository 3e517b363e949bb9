package gpu

import (
	"context"
	"fmt"
	"io"

	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// begin puts the particles where a state has them, or else at the model's start.
func (s *Shard) begin(q *driver.Queue, state io.ReaderAt) error {
	m, ctx := s.model, context.Background()
	defer q.Wait()
	switch {
	case state != nil:
		size := m.StateSize()
		return inPieces(ctx, q, s.span, m.Width(), func(piece model.Span) error {
			bytes := make([]byte, piece.Len()*size)
			n, err := state.ReadAt(bytes, int64(piece.From)*int64(size))
			if n < len(bytes) {
				return fmt.Errorf("reading the starting particles: %w", err)
			}
			s.unpack(q, piece, bytes)
			return nil
		})
	case m.Init.Rows != nil:
		return inPieces(ctx, q, s.span, m.Width(), func(piece model.Span) error {
			s.unpack(q, piece, particles.EncodeRows(m.StartRows(piece)))
			return nil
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
	return inPieces(ctx, q, s.span, model.ColumnW, func(piece model.Span) error {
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
	start, state := s.model.Init, make([]byte, piece.Len()*model.ColumnW*wordBytes)
	s.pack(q, piece, state)
	rows := particles.DecodeRows(state)
	for i := range piece.Len() {
		row, sign := rows[i*model.ColumnW:], 1.0
		if start.Mirror && (piece.From+i)%2 == 1 {
			sign = -1
		}
		row[model.ColumnA] = sign * start.A.Draw(sign*row[model.ColumnA])
		row[model.ColumnB] = start.B.Draw(row[model.ColumnB])
	}
	s.unpack(q, piece, particles.EncodeRows(rows))
}
