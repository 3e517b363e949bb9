package transport

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/particles"
)

// MaxPolarHead is the longest head for which a Start has polar axes.
const MaxPolarHead = 3

// Start is ρ₀ as independent labels: a, b, ‖w‖ and the angles of w. Polar coordinates suit it because
// the flow is smooth in them, even where ‖w‖ or a ReLU has its kink at w = 0.
type Start struct {
	Space field.Space
	// Axes has the labels that vary. With a longer head than MaxPolarHead it lacks those of w.
	Axes []*quad.Axis

	init   particles.Init
	places []func(label float64, row []float64) // for each axis
	base   []float64
}

// NewStart reads the laws of a, b and w.
func NewStart(space field.Space, init particles.Init) *Start {
	s := &Start{Space: space, init: init, base: make([]float64, space.Width())}
	for column, law := range []particles.Law{particles.ColumnA: init.A, particles.ColumnB: init.B} {
		s.base[column] = law.Mean
		if axis := axisOf(law); axis != nil {
			s.add(axis, func(x float64, row []float64) { row[column] += law.Scale * x })
		}
	}
	if space.Head() <= MaxPolarHead && init.W.Scale != 0 {
		s.addPolar()
	}
	return s
}

func axisOf(law particles.Law) *quad.Axis {
	switch {
	case law.Kind == particles.Constant || law.Scale == 0:
		return nil
	case law.Kind == particles.Normal:
		return quad.Normal()
	case law.Kind == particles.Uniform:
		return quad.Uniform(-1, 1)
	}
	return quad.Signs()
}

func (s *Start) add(axis *quad.Axis, place func(float64, []float64)) {
	s.Axes, s.places = append(s.Axes, axis), append(s.places, place)
}

// addPolar starts with all of ‖w‖ in w's first column, and lets each angle turn part of it to another.
func (s *Start) addPolar() {
	const w = particles.ColumnW
	space, head := s.Space, s.Space.Head()
	turn := func(to int) func(float64, []float64) {
		return func(angle float64, row []float64) {
			sin, cos := math.Sincos(angle)
			row[w], row[to] = row[w]*cos, row[w]*sin
		}
	}
	s.base[w] = math.Abs(s.init.W.Scale)
	if s.init.W.Kind == particles.Normal {
		s.add(quad.Chi(space.Dim), func(x float64, row []float64) { row[w] *= x / math.Sqrt(float64(space.Dim)) })
	}
	if last := len(space.Blocks) - 1; last >= 0 && space.BlockDim(last) < space.Dim {
		far := space.BlockDim(last)
		s.add(quad.Angle(space.Dim-far, far, head == 1), turn(space.Width()-1))
	} else if head == 1 {
		s.add(quad.Signs(), func(x float64, row []float64) { row[w] *= x })
	}
	if head == 3 {
		s.add(quad.Uniform(-1, 1), func(x float64, row []float64) { turn(w+2)(math.Asin(x), row) })
	}
	if head >= 2 {
		s.add(quad.Circle(), turn(w+1))
	}
}

// Append adds the row with the given labels to rows.
func (s *Start) Append(rows, labels []float64) []float64 {
	rows = append(rows, s.base...)
	for i, place := range s.places {
		place(labels[i], rows[len(rows)-len(s.base):])
	}
	return rows
}

// Scatter returns n quasi-random rows, for an even n.
func (s *Start) Scatter(n int, seed uint64) []float64 {
	if s.Space.Head() > MaxPolarHead {
		return s.scatterMirrored(n, seed)
	}
	return s.rowsAt(quad.Scatter(n, max(len(s.Axes), 1), seed))
}

func (s *Start) rowsAt(points *mat.Dense) []float64 {
	n, _ := points.Dims()
	rows, labels := make([]float64, 0, n*len(s.base)), make([]float64, len(s.Axes))
	for i := range n {
		for j, axis := range s.Axes {
			labels[j] = axis.Quantile(points.At(i, j))
		}
		rows = s.Append(rows, labels)
	}
	return rows
}

// scatterMirrored draws a long head from normal points, each with its mirror image.
func (s *Start) scatterMirrored(n int, seed uint64) []float64 {
	space, first := s.Space, len(s.Axes)
	head, width := space.Head(), space.Width()
	points := quad.Scatter(n/2, first+width-particles.ColumnW, seed)
	half := s.rowsAt(points)
	quad.Normalise(points.Slice(0, n/2, first, first+head).(*mat.Dense))
	var rest *quad.Axis
	if space.Blocks != nil {
		rest = quad.Chi(space.BlockDim(0))
	}
	rows := make([]float64, 0, n*width)
	for i, row := range slices.Collect(slices.Chunk(half, width)) {
		w := row[particles.ColumnW:]
		copy(w, points.RawRowView(i)[first:])
		if rest != nil {
			w[head] = rest.Quantile(w[head])
		}
		norm := math.Sqrt(float64(space.Dim))
		if s.init.W.Kind == particles.Sphere {
			norm = space.Norm(row)
		}
		floats.Scale(math.Abs(s.init.W.Scale)/norm, w)
		rows = append(rows, row...)
		floats.Scale(-1, w[:head])
		rows = append(rows, row...)
	}
	return rows
}

func normal(law particles.Law) bool { return law.Kind == particles.Normal && law.Scale != 0 }

// Unbounded reports whether any group starts from a normal law.
func (s *Start) Unbounded() bool { return normal(s.init.A) || normal(s.init.B) || normal(s.init.W) }

// Edge returns n rows whose normal parts lie so far out that no run has a particle beyond. In half of
// them the blocks stay as they are: in many dimensions they would leave no room for the rest.
func (s *Start) Edge(n int) []float64 {
	rows, space := s.Scatter(n, 0), s.Space
	w := particles.Law{Kind: s.init.W.Kind, Scale: s.init.W.Scale / math.Sqrt(float64(space.Dim))}
	laws := append([]particles.Law{s.init.A, s.init.B}, slices.Repeat([]particles.Law{w}, space.Width()-particles.ColumnW)...)
	for half, columns := range []int{space.Width(), space.FirstBlock()} {
		var moved []int
		dim := 0
		for column, law := range laws[:columns] {
			if !normal(law) {
				continue
			}
			if moved, dim = append(moved, column), dim+1; column >= space.FirstBlock() {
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

// Equal gives rows of the given width equal weights.
func Equal(rows []float64, width int) field.Nodes {
	n := len(rows) / width
	return field.Nodes{Rows: rows, Weights: slices.Repeat([]float64{1 / float64(n)}, n)}
}

// Continuous lists the axes that are not atomic.
func (s *Start) Continuous() (axes []int) {
	for i, axis := range s.Axes {
		if !axis.Atomic() {
			axes = append(axes, i)
		}
	}
	return axes
}

// Lines returns, for a start with one continuous axis, the rows at the given labels of that axis,
// once for each choice of atoms on the others.
func (s *Start) Lines(along []float64) (rows []float64) {
	labels := make([]float64, len(s.Axes))
	for choice := range 1 << (len(s.Axes) - 1) {
		for _, label := range along {
			bits := choice
			for j, axis := range s.Axes {
				if labels[j] = label; axis.Atomic() {
					labels[j], bits = float64(bits%2*2-1), bits/2
				}
			}
			rows = s.Append(rows, labels)
		}
	}
	return rows
}
