package flow

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/model"
)

// Scatter returns n quasi-random rows, for an even n. If ŷ must begin at exactly 0, they come in mirrored pairs.
func (s *Start) Scatter(n int, seed uint64) []float64 {
	space, layout, copies := s.Space, s.Space.Layout(), 1
	if s.balanced {
		copies = 2
	}
	points := quad.Scatter(n/copies, s.Dimension(), seed)
	space.Normalise(points.Slice(0, n/copies, s.outerAxes, s.Dimension()).(*mat.Dense))
	rows := make([]float64, n*layout.Width())
	for i := range n / copies {
		point, row := points.RawRowView(i), layout.Row(rows, i*copies)
		copy(row, s.base)
		for j, axis := range s.Axes[:s.outerAxes] {
			s.places[j](axis.Quantile(point[j]), row)
		}
		copy(layout.W.Of(row), point[s.outerAxes:])
		norm := math.Sqrt(float64(space.Dim))
		if s.init.W.Kind == model.Sphere {
			norm = space.Norm(row)
		}
		floats.Scale(math.Abs(s.init.W.Scale)/norm, layout.W.Of(row))
		if s.balanced {
			mirror := layout.Row(rows, i*copies+1)
			copy(mirror, row)
			floats.Scale(-1, layout.A.Of(mirror))
		}
	}
	return rows
}

// Dimension is that of the points that Scatter draws.
func (s *Start) Dimension() int { return s.outerAxes + s.Space.Layout().W.Len() }

// laws returns the law of each column. For a norm it is that of one coordinate.
func (s *Start) laws() []model.Law {
	w := model.Law{Kind: s.init.W.Kind, Scale: s.init.W.Scale / math.Sqrt(float64(s.Space.Dim))}
	layout := s.Space.Layout()
	over := func(span model.Span, law model.Law) []model.Law { return slices.Repeat([]model.Law{law}, span.Len()) }
	return slices.Concat(over(layout.A, s.init.A), over(layout.B, s.init.B), over(layout.W, w))
}

// Widen is importance sampling: it stretches the normal columns of scattered rows, and weights the rows back to ρ₀.
// That pays because the particles in the tails move most.
//
// A saved solution draws its nodes again with Scatter and Widen, so what the two return is part of its format.
func (s *Start) Widen(rows []float64) field.Nodes {
	width := s.Space.Width()
	law, onlyA := field.Equal(rows, width), s.noisy || s.Dimension() > policy.WidenedAxes
	if s.Space.Layout().A.Len() > 1 { // a product of so many weights would vary too much
		return law
	}
	for column, own := range s.laws()[:s.Space.FirstBlock()] {
		factor, isA := policy.Widening, s.Space.Layout().A.Contains(column)
		if isA {
			factor = policy.OuterWidening
		}
		if !normal(own) || own.Mean != 0 || !isA && onlyA {
			continue
		}
		for i := range law.Weights {
			g := rows[i*width+column] / own.Scale
			law.Weights[i] *= math.Exp((1 - factor*factor) * g * g / 2)
			rows[i*width+column] *= factor
		}
	}
	floats.Scale(1/floats.Sum(law.Weights), law.Weights)
	return law
}

func normal(law model.Law) bool { return law.Kind == model.Normal && law.Scale != 0 }

// Unbounded reports whether any group starts from a normal law.
func (s *Start) Unbounded() bool { return normal(s.init.A) || normal(s.init.B) || normal(s.init.W) }

// Edge returns n rows whose normal columns lie so far out that no run has a particle beyond them. In half of the rows
// the norms of the blocks are left as drawn, since in many dimensions they would take up nearly all of that distance.
func (s *Start) Edge(n int) []float64 {
	rows, space, laws := s.Scatter(n, 0), s.Space, s.laws()
	for half, columns := range []int{space.Width(), space.FirstBlock()} {
		var moved []int
		dim := 0
		for column, law := range laws[:columns] {
			if !normal(law) {
				continue
			}
			moved = append(moved, column)
			dim++
			if column >= space.FirstBlock() {
				dim += space.BlockDim(column-space.FirstBlock()) - 1
			}
		}
		radius := quad.Chi(max(dim, 1)).Hi
		for row := range slices.Chunk(rows[half*len(rows)/2:][:len(rows)/2], space.Width()) {
			var norm float64
			for _, c := range moved {
				norm = math.Hypot(norm, (row[c]-laws[c].Mean)/laws[c].Scale)
			}
			for _, c := range moved {
				row[c] = laws[c].Mean + (row[c]-laws[c].Mean)*radius/norm
			}
		}
	}
	return rows
}
