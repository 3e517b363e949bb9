package calibration

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/observe"
)

// This file has the oracle for a teacher σ(x1) under Gaussian data in many dimensions, where only w is trained, a = 1
// and b = 0. Every mean over the data is then a sum of closed kernels. A node is w1 and the norm of the rest of w.

// pairKernel is E σ(⟨u,x⟩)σ(⟨v,x⟩), with its derivatives in ⟨u,v⟩ and ‖u‖².
type pairKernel func(uv, uu, vv float64) (value, inUV, inUU float64)

func reluKernel(uv, uu, vv float64) (value, inUV, inUU float64) {
	across := math.Sqrt(max(uu*vv-uv*uv, 0))
	inUV = 0.5 - math.Atan2(across, uv)/(2*math.Pi)
	return across/(2*math.Pi) + uv*inUV, inUV, across / (4 * math.Pi * uu)
}

func erfKernel(uv, uu, vv float64) (value, inUV, inUU float64) {
	scale := (1 + 2*uu) * (1 + 2*vv)
	inUV = 4 / math.Pi / math.Sqrt(scale-4*uv*uv)
	return 2 / math.Pi * math.Asin(2*uv/math.Sqrt(scale)), inUV, -inUV * uv / (1 + 2*uu)
}

// hermiteKernel is that of Heₖ/√k! on the unit sphere.
func hermiteKernel(degree int) pairKernel {
	return func(uv, _, _ float64) (value, inUV, inUU float64) {
		power := 1.0
		for range degree - 1 {
			power *= uv
		}
		return power * uv, float64(degree) * power, 0
	}
}

type teacher struct {
	*setting
	weights []float64 // of the nodes
	cosines rule      // of the angle between the rests of two particles
}

// overlap is E σ(⟨w,x⟩)ŷ(x) for a w with the given w1 and rest. It comes with its derivatives in those two.
func (m *teacher) overlap(w1, rest float64, nodes, weights []float64) (value, inW1, inRest float64) {
	for j, weight := range weights {
		v1, other := nodes[2*j], nodes[2*j+1]
		for k, cosine := range m.cosines.x {
			kernel, inUV, inUU := m.unit.kernel(w1*v1+rest*other*cosine, w1*w1+rest*rest, v1*v1+other*other)
			share := weight * m.cosines.weights[k]
			value += share * kernel
			inW1 += share * (inUV*v1 + 2*inUU*w1)
			inRest += share * (inUV*other*cosine + 2*inUU*rest)
		}
	}
	return value, inW1, inRest
}

func (m *teacher) slope(_ float64, nodes []float64) (velocities []float64) {
	all, masses := append(slices.Clone(nodes), 1, 0), append(slices.Clone(m.weights), -1)
	for w := range slices.Chunk(nodes, 2) {
		_, inW1, inRest := m.overlap(w[0], w[1], all, masses)
		velocity := []float64{-2 * (inW1 + m.decay*w[0]), -2 * (inRest + m.decay*w[1])}
		if m.sphere > 0 {
			floats.AddScaled(velocity, -floats.Dot(w, velocity)/floats.Dot(w, w), w)
		}
		velocities = append(velocities, velocity...)
	}
	return velocities
}

// byKernels returns the oracle with so many angles for the start, and so many cosines, for a unit of work.
func byKernels(angles, cosines float64) oracle {
	return func(s *setting, networks [][]float64, work float64, _ *rand.Rand) (all []answers) {
		d, growth, m := float64(s.dim), math.Pow(work, 0.25), &teacher{setting: s}
		m.cosines = gauss(int(cosines*growth), -1, 1, func(c float64) float64 { return math.Pow(1-c*c, (d-4)/2) })
		radii := rule{[]float64{s.w.scale}, []float64{1}}
		if s.w.kind == "normal" {
			chi := func(r float64) float64 { return math.Exp((d-1)*math.Log(r) - d*r*r/2) }
			radii = gauss(int(3.5*growth), 0, 4, chi)
			floats.Scale(s.w.scale, radii.x)
		}
		var nodes []float64
		sine := func(angle float64) float64 { return math.Pow(math.Sin(angle), d-2) }
		for _, p := range tensor(tensor([]sample{{weight: 1}}, radii), gauss(int(angles*growth), 0, math.Pi, sine)) {
			nodes = append(nodes, p.x[0]*math.Cos(p.x[1]), p.x[0]*math.Sin(p.x[1]))
			m.weights = append(m.weights, p.weight)
		}
		in := integrator{slope: m.slope, tolerance: 1e-6 / (work * work), stepsLeft: 500, step: 0.1}
		for i, t := range s.times {
			if !in.advance(nodes, s.schedule.integral(t)) {
				return nil
			}
			found, energy := m.ofLimit(nodes)
			if i < len(networks) {
				m.addNetwork(found, networks[i], nodes, energy)
			}
			all = append(all, found)
		}
		return all
	}
}

// scores adds the risk and E ŷy, given that and E ŷ².
func (m *teacher) scores(values map[string]float64, fit, energy float64) {
	labels, _, _ := m.unit.kernel(1, 1, 1)
	values[observe.Risk], values["fit"] = labels-2*fit+energy+m.noise*m.noise, fit
}

// ofLimit returns the limit's answers, and E ŷ².
func (m *teacher) ofLimit(nodes []float64) (found answers, energy float64) {
	found = answers{limit: map[string]float64{}, network: map[string]float64{}}
	for j, weight := range m.weights {
		w1, rest := nodes[2*j], nodes[2*j+1]
		overlap, _, _ := m.overlap(w1, rest, nodes, m.weights)
		energy += weight * overlap
		found.limit["mean_w1"] += weight * w1
		found.limit["mean_norm"] += weight * math.Hypot(w1, rest)
		found.limit["mean_norm2"] += weight * (w1*w1 + rest*rest)
	}
	fit, _, _ := m.overlap(1, 0, nodes, m.weights)
	m.scores(found.limit, fit, energy)
	return found, energy
}

func (m *teacher) addNetwork(found answers, rows, nodes []float64, ofLimit float64) {
	n, fit, energy, cross := float64(m.particles), 0.0, 0.0, 0.0
	for row := range slices.Chunk(rows, m.width()) {
		u := row[2:]
		uu := floats.Dot(u, u)
		withTeacher, _, _ := m.unit.kernel(u[0], uu, 1)
		withLimit, _, _ := m.overlap(u[0], floats.Norm(u[1:], 2), nodes, m.weights)
		fit, cross = fit+withTeacher/n, cross+withLimit/n
		for other := range slices.Chunk(rows, m.width()) {
			kernel, _, _ := m.unit.kernel(floats.Dot(u, other[2:]), uu, floats.Dot(other[2:], other[2:]))
			energy += kernel / (n * n)
		}
	}
	m.scores(found.network, fit, energy)
	found.compare(energy - 2*cross + ofLimit)
}
