package field

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Generator makes tables of Gaussian, two-Gaussian or hypercube data. It serves one goroutine.
type Generator struct {
	Law   samples.Law
	Space Space // the labels read only its head

	target *Target // nil for two Gaussians
}

// NewGenerator returns the generator for particles of the given space.
func NewGenerator(law samples.Law, space Space) (g *Generator, err error) {
	g = &Generator{Law: law, Space: space}
	if law.Kind != samples.TwoGaussians {
		g.target, err = NewTarget(law, space)
	}
	return g, err
}

// Sizes says how fine a table is.
type Sizes struct {
	// Samples, if set, is the size of a quasi-random sample. Otherwise the table is a product of Gauss rules, with
	// PanelPoints on each panel of each direction of the head and NormPoints for the norm on each block.
	Samples, PanelPoints, NormPoints int
	Seed                             uint64
	// Cosines is the size of the rule for the cosine between x and w in each block.
	Cosines int
	// Widening adds so many coordinates to the block of a hypercube.
	Widening int
}

// Samples returns the table with one point for each sample: its head, and its norm on each block.
func (g *Generator) Samples(job *work.Job, sizes Sizes) (*Table, error) {
	places := g.places(sizes)
	table := &Table{Dim: g.Space.Width() - model.ColumnW, Noise: g.Law.Noise}
	job.Spent += drawCost * float64(len(places.Rows))
	if g.target == nil {
		classes := TwoGaussians(g.Law, g.Space)
		for _, class := range classes {
			for place := range slices.Chunk(places.Rows, table.Dim) {
				table.X = append(table.X, floats.MulTo(make([]float64, table.Dim), place, class.Deviations)...)
				table.Y = append(table.Y, class.Labels[0])
			}
			table.Weights = append(table.Weights, places.Times(1/float64(len(classes))).Weights...)
		}
		return table, nil
	}
	table.X, table.Weights = places.Rows, places.Weights
	job.Spent += g.target.cost * float64(len(places.Weights))
	for place := range slices.Chunk(places.Rows, table.Dim) {
		y := g.target.at(g.target.formula.At, place)
		if !(y*y < math.Inf(1)) {
			return nil, ErrTarget
		}
		table.Y = append(table.Y, y)
	}
	return table, job.Err()
}

// Table returns the Samples, each spread over its cosines with w.
func (g *Generator) Table(job *work.Job, unit *Unit, sizes Sizes) (*Table, error) {
	table, err := g.Samples(job, sizes)
	blocks := len(g.Space.Blocks)
	if err != nil || blocks == 0 {
		return table, err
	}
	if unit.Averages(g.Space) {
		table.Averaged = g.Space.BlockDim(0) + sizes.Widening
		return table, nil
	}
	if float64(len(table.X))*math.Pow(float64(sizes.Cosines), float64(blocks)) > policy.TableNumbers {
		return nil, work.ErrSpent
	}
	rules, places := newCosines(g.Space, unit), table.X
	rules.dims[0] += sizes.Widening
	table.X = nil
	for sample := range table.Y {
		rule := rules.rule(sizes.Cosines, sample+sizes.Cosines+int(sizes.Seed))
		for cosines := range slices.Chunk(rule.Rows, blocks) {
			table.X = append(table.X, places[sample*table.Dim:][:table.Dim]...)
			floats.Mul(table.X[len(table.X)-blocks:], cosines)
		}
		table.Shares = append(table.Shares, rule.Weights...)
	}
	job.Spent += drawCost * float64(len(table.Shares))
	return table, nil
}

// places returns the law of x's head and norms, before any class scales them.
func (g *Generator) places(sizes Sizes) Nodes {
	s := g.Space
	head, dim := s.Head(), s.Width()-model.ColumnW
	switch {
	case g.Law.Kind == samples.Hypercube:
		n, places := sizes.Samples, certain
		if head > 0 {
			half := make([]float64, n/2*head)
			quad.Corners(half, head, float64(n) == math.Pow(2, float64(head)), sizes.Seed)
			places = Equal(withMirrorImages(half, head, head), head)
		}
		for block := range s.Blocks {
			norm := math.Sqrt(float64(s.BlockDim(block) + sizes.Widening))
			places = places.with(quad.Rule{X: []float64{norm}, W: []float64{1}})
		}
		return places
	case sizes.Samples > 0:
		points := quad.Scatter(sizes.Samples/2, dim, sizes.Seed)
		s.Normalise(points)
		return Equal(withMirrorImages(points.RawMatrix().Data, dim, head), dim)
	}
	places := g.headRule(sizes.PanelPoints)
	for block := range s.Blocks {
		chi := quad.Chi(s.BlockDim(block))
		places = places.with(chi.Gauss(chi.Lo, chi.Hi, sizes.NormPoints))
	}
	return places
}

// withMirrorImages appends each row again, with its first columns negated. Odd functions of them then have mean 0.
func withMirrorImages(rows []float64, width, columns int) []float64 {
	both := slices.Concat(rows, rows)
	for row := range slices.Chunk(both[len(rows):], width) {
		floats.Scale(-1, row[:columns])
	}
	return both
}

// panelEdges cut a normal law into panels on which a unit bends little. The outer ones hold 2% each.
var panelEdges = []float64{-2, -1, 0, 1, 2}

// headRule is a product of Gauss rules on panels, which also end where the labels have a kink or a jump.
func (g *Generator) headRule(points int) Nodes {
	axis, head := quad.Normal(), g.Space.Head()
	rules := map[[2]float64]quad.Rule{}
	places, z := certain, make([]float64, head)
	for j := range head {
		var next Nodes
		for i, weight := range places.Weights {
			earlier := Nodes{Rows: places.Rows[i*j:][:j], Weights: []float64{weight}}
			copy(z, earlier.Rows)
			for _, panel := range g.panels(axis, z, j) {
				if rules[panel].X == nil {
					rules[panel] = axis.Gauss(panel[0], panel[1], points)
				}
				part := earlier.with(rules[panel])
				next.Rows, next.Weights = append(next.Rows, part.Rows...), append(next.Weights, part.Weights...)
			}
		}
		places = next
	}
	return places
}

// panels cuts direction j, for z[:j] as it stands.
func (g *Generator) panels(axis *quad.Axis, z []float64, j int) (panels [][2]float64) {
	const searches, narrowest = 61, 1e-6 // an odd number, so that no search ends at 0, where kinks gather
	edges := append([]float64{axis.Lo, axis.Hi}, panelEdges...)
	ends := floats.Span(make([]float64, searches+1), axis.Lo, axis.Hi)
	for i := 0; g.target != nil && i < searches; i++ {
		edges = append(edges, g.target.cuts(z, j, ends[i], ends[i+1])...)
	}
	slices.Sort(edges)
	lo := edges[0]
	for _, hi := range edges[1:] {
		if hi-lo > narrowest {
			panels, lo = append(panels, [2]float64{lo, hi}), hi
		}
	}
	return panels
}

// Halves is the space that two-Gaussian data leave symmetric: the informative coordinates and the others, less
// any that are kept in the head.
func Halves(law samples.Law, head []int) Space {
	space, rest := Space{Dim: law.Dim, Coordinates: head}, Others(law.Dim, head)
	informative, _ := slices.BinarySearch(rest, law.Informative)
	for _, block := range [][]int{rest[:informative], rest[informative:]} {
		if len(block) > 0 {
			space.Blocks = append(space.Blocks, block)
		}
	}
	return space
}

// TwoGaussians returns the two classes, for a space whose blocks do not mix the two kinds of coordinate.
func TwoGaussians(law samples.Law, s Space) (classes []Class) {
	for _, y := range []float64{1, -1} {
		class := Class{Labels: []float64{y}, Square: 1, Teachers: []Teacher{{Ridge: Ridge{Constant: y}}}}
		for _, coordinate := range s.Columns() {
			deviation := 1.0
			if coordinate < law.Informative {
				deviation = math.Abs(1 + y*law.Delta)
			}
			class.Deviations = append(class.Deviations, deviation)
		}
		classes = append(classes, class)
	}
	return classes
}
