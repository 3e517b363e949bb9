package flow

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

const (
	// droppedMass bounds the total weight of the light nodes that a tensor rule leaves out.
	droppedMass = 1e-10
	// A front that sweeps through the start would use up all nodes on the first part of its way. So once this share
	// of them is used, the threshold rises with the given power of their number.
	freeShare, thresholdPower = 1. / 3, 6
	// nearShare of the threshold is enough for a cell to split along with others, since each round costs a replay.
	nearShare = 1. / 3
	// splitCost is the work of checking one number of the nodes.
	splitCost = 8 * work.Nanosecond
)

// cell is a box of the start's axes with a tensor Gauss rule. In its nodes the first axis varies fastest.
type cell struct {
	lo, hi []float64
	rules  []quad.Rule
}

func (s *Start) root(points []int) cell {
	var c cell
	for i, axis := range s.Axes {
		c.lo, c.hi = append(c.lo, axis.Lo), append(c.hi, axis.Hi)
		c.rules = append(c.rules, axis.Gauss(axis.Lo, axis.Hi, points[i]))
	}
	return c
}

func (c cell) size() int {
	size := 1
	for _, rule := range c.rules {
		size *= len(rule.X)
	}
	return size
}

// appendNodes adds the cell's nodes of at least the given weight to a law.
func (s *Start) appendNodes(law field.Nodes, c cell, least float64) field.Nodes {
	point := make([]float64, len(c.rules))
	for node := range c.size() {
		weight := 1.0
		for j, rule := range c.rules {
			point[j], weight = rule.X[node%len(rule.X)], weight*rule.W[node%len(rule.X)]
			node /= len(rule.X)
		}
		if weight >= least {
			law.Rows, law.Weights = s.Append(law.Rows, point), append(law.Weights, weight)
		}
	}
	return law
}

// Tensor returns the tensor Gauss rule with so many points on each axis, less its lightest nodes.
func (s *Start) Tensor(points []int) field.Nodes {
	root := s.root(points)
	return s.appendNodes(field.Nodes{}, root, droppedMass/float64(root.size()))
}

// Mesh is an adaptive quadrature of ρ₀. Where the flow pulls neighbouring starts apart, the position of a particle is
// no longer a smooth function of its start, and the mesh halves its cells there.
type Mesh struct {
	start     *Start
	points    int
	threshold float64
	maxNodes  int
	cells     []cell
}

// NewMesh returns a mesh of one cell, with so many points on each axis, and that cell's nodes.
// A cell is halved when its error indicator, relative to the size of w, passes the threshold.
func (s *Start) NewMesh(points int, threshold float64, maxNodes int) (*Mesh, field.Nodes) {
	root := s.root(slices.Repeat([]int{points}, len(s.Axes)))
	return &Mesh{s, points, threshold, maxNodes, []cell{root}}, s.appendNodes(field.Nodes{}, root, 0)
}

// Nodes returns those of all cells, at time 0 and in the order of the run's own.
func (m *Mesh) Nodes() (law field.Nodes) {
	for _, c := range m.cells {
		law = m.start.appendNodes(law, c, 0)
	}
	return law
}

// indicator returns the axis along which the cell resolves the values worst, and an indicator of the error there. That
// is the cell's mass times the size of the values' highest coefficients in the orthogonal polynomials of the axis.
func (c cell) indicator(values, weights []float64, width int) (worst int, size float64) {
	stride, mass := 1, floats.Sum(weights)
	for j, rule := range c.rules {
		n := len(rule.X)
		lineMass, total := floats.Sum(rule.W), 0.0
		for line := range len(weights) / n {
			first := line/stride*stride*n + line%stride
			for _, tail := range rule.Tail {
				for column := range width {
					var mode float64
					for i, weight := range rule.W {
						mode += weight * tail[i] * values[(first+i*stride)*width+column]
					}
					total += weights[first] / rule.W[0] * mode * mode / lineMass
				}
			}
		}
		total = math.Sqrt(mass * total)
		if total > size {
			worst, size = j, total
		}
		stride *= n
	}
	return worst, size
}

// split halves the cells that resolve the law's rows, or where they are heading, too badly.
// It returns the nodes of the other cells as they are, and those of the new cells at time 0.
func (m *Mesh) split(law field.Nodes, ahead []float64, scale float64) (kept, added field.Nodes) {
	type markedCell struct {
		cell
		from, axis int
		size       float64
	}
	width, from, worst := m.start.Space.Width(), 0, 0.0
	var norms []float64 // ‖w‖ may have a kink where the rows have none
	for row := range slices.Chunk(law.Rows, width) {
		norms = append(norms, m.start.Space.Norm(row))
	}
	marked := make([]markedCell, len(m.cells))
	for i, c := range m.cells {
		marked[i] = markedCell{cell: c, from: from}
		for _, values := range [][]float64{law.Rows, ahead, norms} {
			width := len(values) / len(norms)
			axis, size := c.indicator(values[from*width:], law.Weights[from:][:c.size()], width)
			if size > marked[i].size {
				marked[i].axis, marked[i].size, worst = axis, size, max(worst, size)
			}
		}
		from += c.size()
	}
	threshold := scale * m.threshold * math.Pow(max(1, float64(from)/float64(m.maxNodes)/freeShare), thresholdPower)
	if !(worst > threshold) || from >= m.maxNodes {
		return law, added
	}
	slices.SortStableFunc(marked, func(a, b markedCell) int { return cmp.Compare(b.size, a.size) })
	var halves []cell
	m.cells = m.cells[:0]
	for _, v := range marked {
		size := v.cell.size()
		if v.size > nearShare*threshold && from < m.maxNodes {
			halves, from = append(halves, m.halve(v.cell, v.axis)...), from+size
			continue
		}
		m.cells = append(m.cells, v.cell)
		kept.Rows = append(kept.Rows, law.Rows[v.from*width:][:size*width]...)
		kept.Weights = append(kept.Weights, law.Weights[v.from:][:size]...)
	}
	for _, c := range halves {
		m.cells, added = append(m.cells, c), m.start.appendNodes(added, c, 0)
	}
	return kept, added
}

func (m *Mesh) halve(c cell, axis int) []cell {
	rule := c.rules[axis]
	middle := floats.Dot(rule.X, rule.W) / floats.Sum(rule.W)
	halves := make([]cell, 2)
	for i, ends := range [][2]float64{{c.lo[axis], middle}, {middle, c.hi[axis]}} {
		half := cell{slices.Clone(c.lo), slices.Clone(c.hi), slices.Clone(c.rules)}
		half.lo[axis], half.hi[axis] = ends[0], ends[1]
		half.rules[axis] = m.start.Axes[axis].Gauss(ends[0], ends[1], m.points)
		halves[i] = half
	}
	return halves
}
