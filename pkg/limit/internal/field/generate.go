package field

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/stratify"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Generator makes tables of points over which to sum. For a Gaussian law it builds them itself, and any other law
// supplies its own. It is not safe for concurrent use.
type Generator struct {
	Law   samples.Law
	Space Space // the labels read only its signed coordinates
	// Growth is that of the unit, if it is known. It says how far out the features of a row count as extreme.
	Growth float64
	// Smooth says that only the labels have kinks or steep parts, so Gauss rules need no further panels.
	Smooth bool
	// Drawn may be shared by generators that have the same table and Growth, and serve one goroutine.
	Drawn *DrawnRows

	target *Target // nil unless the law has one
}

// DrawnRows remembers the samples of a table, since drawing one sorts many times as many labels.
// Its zero value is ready.
type DrawnRows struct {
	extremes stratify.Extremes
	keys     []float64           // by which the other rows are ranked
	samples  map[Sizes]rowSample // nil until the table is sampled
}

type rowSample struct {
	rows   []int
	counts []float64 // how many rows each stands for
}

// NewGenerator returns the generator for particles of the given space.
func NewGenerator(law samples.Law, space Space) (g *Generator, err error) {
	g = &Generator{Law: law, Space: space, Drawn: new(DrawnRows)}
	if law.HasTarget() {
		g.target, err = NewTarget(law, space)
	}
	return g, err
}

// Sizes says how fine a table is.
type Sizes struct {
	// Samples, if set, is the size of a quasi-random sample. Otherwise the table is a product of Gauss rules, with
	// PanelPoints on each panel of each signed coordinate and NormPoints for the norm on each block.
	Samples, PanelPoints, NormPoints int
	Seed                             uint64
	// Wide draws a Gaussian sample from a wider law and weights it back, for a function that may have heavy tails.
	Wide bool
	// Cosines is the size of the rule for the cosine between x and w in each block. With 0, a sample keeps its norms.
	Cosines int
}

// Samples returns the table with one point for each sample, in the reduced coordinates of x.
func (g *Generator) Samples(job *work.Job, sizes Sizes) (*Table, error) {
	table := &Table{Dim: g.Space.Signed() + len(g.Space.Blocks), Outputs: g.Law.Outputs, Noise: g.Law.LabelNoise()}
	switch {
	case g.Law.IsTable() && sizes.Samples < g.Law.Rows():
		g.fillFromRows(table, sizes)
	case !g.Law.IsGaussian():
		g.fillFromLaw(table, sizes)
	case g.target == nil:
		g.fillFromClasses(table, g.normalPoints(sizes))
	default:
		g.fillFromTarget(table, g.normalPoints(sizes))
		table.Missed = g.target.narrow().missed(sizes.Samples)
	}
	if !g.Law.IsTable() {
		job.Spent += drawCost * float64(len(table.X))
	}
	if g.target != nil {
		job.Spent += g.target.cost * float64(len(table.Y))
		if slices.ContainsFunc(table.Y, func(y float64) bool { return !(y*y < math.Inf(1)) }) {
			return nil, ErrTarget
		}
	}
	return table, job.Err()
}

// fillFromRows samples a table. Its extreme rows are a stratum of their own: every sample would miss a single one, and
// so no change between samples would show the error.
func (g *Generator) fillFromRows(table *Table, sizes Sizes) {
	law, drawn := g.Law, g.Drawn
	if drawn.samples == nil {
		drawn.extremes = stratify.FindExtremes(law.Table.X, law.Table.Y, law.Dim, g.Growth)
		drawn.keys, drawn.samples = law.LabelKeys(), map[Sizes]rowSample{}
	}
	sample, known := drawn.samples[sizes]
	if !known {
		sample.rows, sample.counts = drawn.extremes.Sample(drawn.keys, sizes.Samples, sizes.Seed)
		drawn.samples[sizes] = sample
	}
	table.X = make([]float64, 0, len(sample.rows)*law.Dim)
	for _, row := range sample.rows {
		x, y := law.Row(row)
		table.X, table.Y = append(table.X, x...), append(table.Y, y...)
	}
	table.Weights = floats.ScaleTo(make([]float64, len(sample.rows)), 1/float64(law.Rows()), sample.counts)
}

// fillFromLaw takes the law's own quadrature.
func (g *Generator) fillFromLaw(table *Table, sizes Sizes) {
	symmetry := samples.Symmetry{Read: g.Space.Coordinates, Blocks: g.Space.Blocks}
	points := g.Law.Distribution().Quadrature(symmetry, sizes.Samples, sizes.Seed)
	table.X, table.Y = points.X, points.Y
}

// fillFromClasses scales standard normal points to each class in turn.
func (g *Generator) fillFromClasses(table *Table, points Nodes) {
	classes := Classes(g.Law, g.Space)
	for _, class := range classes {
		for point := range slices.Chunk(points.Rows, table.Dim) {
			table.X = append(table.X, floats.MulTo(make([]float64, table.Dim), point, class.Deviations)...)
			table.Y = append(table.Y, class.Labels[0])
		}
		table.Weights = append(table.Weights, points.Times(1/float64(len(classes))).Weights...)
	}
}

// fillFromTarget labels standard normal points.
func (g *Generator) fillFromTarget(table *Table, points Nodes) {
	table.X, table.Weights = points.Rows, points.Weights
	for point := range slices.Chunk(points.Rows, table.Dim) {
		table.Y = append(table.Y, g.target.at(g.target.formula.At, point))
	}
}

// Table returns the Samples, ready for sums. Within a block a particle has no direction of its own, so each sample is
// repeated for every node of a rule for the cosine between x and w, unless the unit has that average in closed form.
func (g *Generator) Table(job *work.Job, unit *Unit, sizes Sizes) (*Table, error) {
	table, err := g.Samples(job, sizes)
	blocks := len(g.Space.Blocks)
	if err != nil || blocks == 0 {
		return table, err
	}
	if unit.Averages(g.Space) {
		table.Averaged = g.Space.BlockDim(0)
		return table, nil
	}
	if sizes.Cosines == 0 {
		return table, nil
	}
	if float64(len(table.X))*math.Pow(float64(sizes.Cosines), float64(blocks)) > policy.TableNumbers {
		return nil, work.ErrSpent
	}
	rules, points := newCosines(g.Space, unit), table.X
	table.X = nil
	for sample := range table.Y {
		rule := rules.rule(sizes.Cosines, sample+sizes.Cosines+int(sizes.Seed))
		for cosines := range slices.Chunk(rule.Rows, blocks) {
			table.X = append(table.X, points[sample*table.Dim:][:table.Dim]...)
			floats.Mul(table.X[len(table.X)-blocks:], cosines)
		}
		table.Shares = append(table.Shares, rule.Weights...)
	}
	job.Spent += drawCost * float64(len(table.Shares))
	return table, nil
}

// normalPoints returns a quadrature rule for the reduced coordinates of a standard normal vector.
func (g *Generator) normalPoints(sizes Sizes) Nodes {
	s := g.Space
	if sizes.Samples > 0 {
		dim := s.Signed() + len(s.Blocks)
		points := quad.Scatter(sizes.Samples/2, dim, sizes.Seed)
		s.Normalise(points)
		sample := Equal(withMirrorImages(points.RawMatrix().Data, dim, s.Signed()), dim)
		if sizes.Wide {
			s.stretch(sample)
		}
		return sample
	}
	points := g.signedRule(sizes.PanelPoints)
	for block := range s.Blocks {
		chi := quad.Chi(s.BlockDim(block))
		points = points.with(chi.Gauss(chi.Lo, chi.Hi, sizes.NormPoints))
	}
	return points
}

// stretch widens a sample of the reduced coordinates of a standard normal vector, and weights it back. A single signed
// coordinate is doubled, which reaches where the square of He₆ has its mass. Several are stretched less, and so is the
// norm of a large block, so that the weights stay even.
func (s Space) stretch(sample Nodes) {
	const power = -0.75
	dim := s.Signed() + len(s.Blocks)
	for column := range dim {
		factor, freedom := 1+math.Pow(float64(s.Signed()), power), 1.0
		if column >= s.Signed() {
			freedom = float64(s.BlockDim(column - s.Signed()))
			factor = 1 + math.Pow(freedom, power)
		}
		for i := range sample.Weights {
			x := &sample.Rows[i*dim+column]
			sample.Weights[i] *= math.Exp((1 - factor*factor) * (*x**x - freedom) / 2)
			*x *= factor
		}
	}
	floats.Scale(1/floats.Sum(sample.Weights), sample.Weights)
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

// signedRule is a product of composite Gauss rules for the signed coordinates. The panels also end wherever the labels
// have a kink or a jump, since a Gauss rule converges quickly only on a smooth function.
func (g *Generator) signedRule(size int) Nodes {
	axis, signed := quad.Normal(), g.Space.Signed()
	rules := map[[2]float64]quad.Rule{}
	points, z := certain, make([]float64, signed)
	for j := range signed {
		var next Nodes
		for i, weight := range points.Weights {
			earlier := Nodes{Rows: points.Rows[i*j:][:j], Weights: []float64{weight}}
			copy(z, earlier.Rows)
			for _, panel := range g.panels(axis, z, j) {
				if rules[panel].X == nil {
					rules[panel] = axis.Gauss(panel[0], panel[1], size)
				}
				part := earlier.with(rules[panel])
				next.Rows, next.Weights = append(next.Rows, part.Rows...), append(next.Weights, part.Weights...)
			}
		}
		points = next
	}
	return points
}

// panels divides coordinate j into panels, for the given values z[:j] of the earlier coordinates.
func (g *Generator) panels(axis *quad.Axis, z []float64, j int) (panels [][2]float64) {
	const searches, narrowest = 61, 1e-6 // an odd number, so that no search ends at 0, where kinks gather
	edges := []float64{axis.Lo, axis.Hi}
	if !g.Smooth {
		edges = append(edges, panelEdges...)
	}
	ends := floats.Span(make([]float64, searches+1), axis.Lo, axis.Hi)
	if g.target != nil {
		crossed := g.target.narrow().parts
		for i := range j {
			crossed, _ = crossed.through(i, z[i])
		}
		narrow := crossed.edges(j)
		for i := range searches {
			edges = append(edges, g.target.cutsWith(narrow, z, j, ends[i], ends[i+1])...)
		}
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

// SpaceOf returns the space of the reduced coordinates under a symmetry of a law.
func SpaceOf(law samples.Law, symmetry samples.Symmetry) Space {
	return Space{Dim: law.Dim, Outputs: law.Outputs, Coordinates: symmetry.Read, Blocks: symmetry.Blocks}
}

// Classes returns the components of a Gaussian law that has no target, in a space that respects its symmetry.
func Classes(law samples.Law, s Space) (classes []Class) {
	for _, component := range law.Distribution().Components() {
		y := component.Label
		class := Class{Labels: []float64{y}, Square: y * y, Teachers: []Teacher{{Ridge: Ridge{Constant: y}}}}
		for _, coordinate := range s.Columns() {
			class.Deviations = append(class.Deviations, component.Deviations[coordinate])
		}
		classes = append(classes, class)
	}
	return classes
}
