package transport

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/model"
)

// Scatter returns n quasi-random rows, for a multiple of four. They come in mirror images: in the head of w, which
// makes its mean exact, and in a if ŷ must begin at exactly 0.
func (s *Start) Scatter(n int, seed uint64) []float64 {
	space, width := s.Space, s.Space.Width()
	var mirrors [][2]int // the columns that each negates
	if s.balanced {
		mirrors = append(mirrors, [2]int{model.ColumnA, model.ColumnB})
	}
	if space.Head() > 0 {
		mirrors = append(mirrors, [2]int{model.ColumnW, space.FirstBlock()})
	}
	count, inner := n>>len(mirrors), width-model.ColumnW
	points := quad.Scatter(count, s.outerAxes+inner, seed)
	space.Normalise(points.Slice(0, count, s.outerAxes, s.outerAxes+inner).(*mat.Dense))
	rows := make([]float64, n*width)
	for i := range count {
		point, images := points.RawRowView(i), rows[i<<len(mirrors)*width:]
		row := images[:width]
		copy(row, s.base)
		for j, axis := range s.Axes[:s.outerAxes] {
			s.places[j](axis.Quantile(point[j]), row)
		}
		copy(row[model.ColumnW:], point[s.outerAxes:])
		norm := math.Sqrt(float64(space.Dim))
		if s.init.W.Kind == model.Sphere {
			norm = space.Norm(row)
		}
		floats.Scale(math.Abs(s.init.W.Scale)/norm, row[model.ColumnW:])
		for k, columns := range mirrors {
			copies := images[width<<k:][:width<<k]
			copy(copies, images)
			for image := range slices.Chunk(copies, width) {
				floats.Scale(-1, image[columns[0]:columns[1]])
			}
		}
	}
	return rows
}

func normal(law model.Law) bool { return law.Kind == model.Normal && law.Scale != 0 }

// Unbounded reports whether any group starts from a normal law.
func (s *Start) Unbounded() bool { return normal(s.init.A) || normal(s.init.B) || normal(s.init.W) }

// Edge returns n rows whose normal parts lie so far out that no run has a particle beyond. In half of
// them the blocks stay as they are: in many dimensions they would leave no room for the rest.
func (s *Start) Edge(n int) []float64 {
	rows, space := s.Scatter(n, 0), s.Space
	w := model.Law{Kind: s.init.W.Kind, Scale: s.init.W.Scale / math.Sqrt(float64(space.Dim))}
	laws := append([]model.Law{s.init.A, s.init.B}, slices.Repeat([]model.Law{w}, space.Width()-model.ColumnW)...)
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
