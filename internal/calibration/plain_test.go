package calibration

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/sobol"
)

// This file has the oracle for any unit and loss: weighted particles in all their coordinates, and a sum over every
// point of the data, in plain float64.

// plainTerms bounds the products of a particle and a point over a whole run, at one unit of work.
const plainTerms = 1.5e7

// nodes represents the start: by a tensor rule if at most three numbers are normal or uniform, or else by so many
// Sobol points. They come in pairs if the start has a symmetry that can make the network 0.
func (s *setting) nodes(count float64, random *rand.Rand) (rows, weights []float64) {
	if s.given != nil {
		return slices.Clone(s.given), slices.Repeat([]float64{1 / float64(s.particles)}, s.particles)
	}
	w := law{"normal", 0, s.w.scale / math.Sqrt(float64(s.dim))}
	laws := slices.Concat(slices.Repeat([]law{s.a}, s.outputs), []law{s.b}, slices.Repeat([]law{w}, s.dim))
	k, axes := s.outputs, 0.0
	for _, l := range laws {
		if l.kind == "normal" || l.kind == "uniform" {
			axes++
		}
	}
	points := []sample{{weight: 1}}
	if axes <= 3 && k == 1 && s.temperature == "" && s.sphere == 0 && s.w.kind == "normal" {
		for _, l := range laws {
			points = tensor(points, l.rule(int(math.Pow(count/2, 1/axes)), random))
		}
	} else {
		points = quasiRandom(laws, 1<<int(math.Log2(count/2)), random)
	}
	for _, p := range points {
		if s.w.kind == "sphere" {
			floats.Scale(s.w.scale/floats.Norm(p.x[k+1:], 2), p.x[k+1:])
		}
		twin := slices.Clone(p.x)
		if s.mirror || s.a.mean == 0 {
			floats.Scale(-1, twin[:k])
		} else {
			floats.Scale(-1, twin[k:])
			twin[k] += 2 * s.b.mean
		}
		rows, weights = append(append(rows, p.x...), twin...), append(weights, p.weight/2, p.weight/2)
	}
	return rows, weights
}

func quasiRandom(laws []law, n int, random *rand.Rand) (points []sample) {
	for x := range slices.Chunk(sobol.Points(0, n, len(laws), random.Uint64()), len(laws)) {
		for j, l := range laws {
			switch l.kind {
			case "normal":
				x[j] = distuv.UnitNormal.Quantile(x[j])
			case "uniform":
				x[j] = 2*x[j] - 1
			default:
				x[j] = math.Copysign(1, x[j]-0.5)
			}
			x[j] = l.mean + l.scale*x[j]
		}
		points = append(points, sample{x: x, weight: 1 / float64(n)})
	}
	return points
}

// forces is E r∇σ* for each particle.
func (s *setting) forces(data []sample, rows, weights []float64) []float64 {
	n, k, forces := s.width(), s.outputs, make([]float64, len(rows))
	values, slopes := make([]float64, len(weights)), make([]float64, len(weights))
	for _, p := range data {
		predictions := make([]float64, k)
		for i, weight := range weights {
			row := rows[i*n:][:n]
			z := row[k]
			for j, x := range p.x {
				z += row[k+1+j] * x
			}
			values[i], slopes[i] = s.unit.at(z)
			for c := range predictions {
				predictions[c] += s.alpha * weight * row[c] * values[i]
			}
		}
		_, residuals := s.lossOf(p.labels(), predictions)
		floats.Scale(p.weight, residuals)
		for i := range weights {
			force, push := forces[i*n:][:n], 0.0
			for c, residual := range residuals {
				force[c] += residual * values[i]
				push += residual * rows[i*n+c] * slopes[i]
			}
			force[k] += push
			for j, x := range p.x {
				force[k+1+j] += push * x
			}
		}
	}
	return forces
}

// velocities turns forces into dθ/du, in place.
func (s *setting) velocities(forces, rows []float64) []float64 {
	n := s.width()
	for j := range n {
		for i, rate := j, s.rate(j); i < len(rows); i += n {
			forces[i] = 2 * rate * (forces[i]/s.alpha - s.decay*rows[i])
		}
	}
	for i := 0; i < len(rows) && s.sphere > 0; i += n {
		w, velocity := rows[i+n-s.dim:i+n], forces[i+n-s.dim:i+n]
		floats.AddScaled(velocity, -floats.Dot(w, velocity)/floats.Dot(w, w), w)
	}
	return forces
}

// kick adds noise whose variance is given for a rate of 1, and puts w back on its sphere.
func (s *setting) kick(rows []float64, variance float64, random *rand.Rand) {
	for j := 0; j < s.width() && variance > 0; j++ {
		for i, size := j, math.Sqrt(variance*s.rate(j)); i < len(rows); i += s.width() {
			rows[i] += size * random.NormFloat64()
		}
	}
	for i := 0; i < len(rows) && s.sphere > 0; i += s.width() {
		w := rows[i+s.outputs+1:][:s.dim]
		floats.Scale(s.sphere/floats.Norm(w, 2), w)
	}
}

// byParticles returns the oracle with so many nodes, and so many points for Gaussian data, for a unit of work.
func byParticles(nodes, points float64) oracle {
	return func(s *setting, networks [][]float64, work float64, random *rand.Rand) (all []answers) {
		growth := work
		data := s.data(func() []sample {
			growth = math.Sqrt(work) // the nodes and the data share the work
			normal := []sample{{weight: 1}}
			for range s.dim {
				normal = tensor(normal, lattice(int(math.Pow(points*growth, 1/float64(s.dim))), random))
			}
			return normal
		})
		rows, weights := s.nodes(nodes*growth, random)
		s.kick(rows, 0, random)
		// The nodes of a tensor rule that start at the same w₁ can cross a step in w₁ together.
		together := map[float64]float64{}
		for i, weight := range weights {
			together[rows[i*s.width()+s.outputs+1]] += weight
		}

		in := integrator{tolerance: 1e-6 / (work * work), step: 0.02}
		in.stepsLeft = int(plainTerms * work * math.Sqrt(work) / float64(6*len(data)*len(weights)))
		in.slope = func(_ float64, rows []float64) []float64 {
			return s.velocities(s.forces(data, rows, weights), rows)
		}
		if s.unit.kinked || s.temperature != "" {
			in.tolerance = 1e-3 / math.Sqrt(work)
		}
		if s.unit.kinked && s.given != nil {
			in.tolerance /= 50 * math.Sqrt(work)
		}
		if s.unit.kinked && s.outputs > 1 { // or the steps leave an error that hardly differs between the runs
			in.tolerance /= 3 * math.Sqrt(work)
		}
		for i, t := range s.times {
			if !s.move(&in, rows, s.schedule.integral(t), work, random) {
				return nil
			}
			all = append(all, s.answersOf(data, rows, weights, s.predictor(rows, weights), networks, i))
			if s.given == nil {
				all[i].grain = slices.Max(slices.Collect(maps.Values(together)))
			}
		}
		return all
	}
}

// answersOf is answersOver for a limit that is held as weighted particles.
func (s *setting) answersOf(
	data []sample, rows, weights []float64, limit predictor, networks [][]float64, i int,
) answers {
	found := s.answersOver(data, s.particleMeans(rows, weights), limit, networks, i)
	if s.given == nil {
		found.grain = slices.Max(weights)
	}
	return found
}

// move takes particles to the time u = end. With temperature, drift and noise alternate by Strang splitting.
func (s *setting) move(in *integrator, rows []float64, end, work float64, random *rand.Rand) bool {
	if s.temperature == "" {
		defer s.kick(rows, 0, random) // the steps' errors take w slightly off its sphere
		return in.advance(rows, end)
	}
	tau, begin := s.temperatureAt(), in.u
	steps := math.Ceil((end - begin) * 6 * math.Sqrt(work))
	for k := 1.0; k <= steps; k++ {
		h := (end - begin) / steps
		s.kick(rows, 2*tau(in.u+h/4)*h, random)
		if !in.advance(rows, begin+k*h) {
			return false
		}
		s.kick(rows, 2*tau(in.u-h/4)*h, random)
	}
	return true
}

// byOrbits is the oracle for ReLU units on a wide hypercube whose target reads only x1. The limit is unchanged by a
// flip of any other coordinate, so that ŷ depends on x1 alone, and few nodes do. Each still sums over all corners.
func byOrbits(s *setting, networks [][]float64, work float64, random *rand.Rand) (all []answers) {
	data, n := s.data(nil), s.width()
	rows, weights := s.nodes(32*work, random)
	var predictions [2]float64 // at x1 = −1 and 1
	in := integrator{tolerance: 1e-3 / work, step: 0.1, stepsLeft: 400}
	in.slope = func(_ float64, rows []float64) []float64 {
		forces := make([]float64, len(rows))
		for side, p := range []sample{data[0], data[len(data)-1]} {
			gradients, room := make([]float64, len(rows)), make([]float64, len(data)/2)
			predictions[side] = 0
			for i, weight := range weights {
				meanGradient(gradients[i*n:][:n], rows[i*n:][:n], p.x[0], room)
				predictions[side] += weight * rows[i*n] * gradients[i*n]
			}
			floats.AddScaled(forces, (p.y-predictions[side])/2, gradients)
		}
		return s.velocities(forces, rows)
	}
	limit := oneOutput(func(x []float64) float64 { return predictions[int(x[0]+1)/2] })
	for i, t := range s.times {
		if !in.advance(rows, s.schedule.integral(t)) {
			return nil
		}
		in.slope(in.u, rows)
		all = append(all, s.answersOf(data, rows, weights, limit, networks, i))
	}
	return all
}

// meanGradient averages the gradient of a·relu(⟨w,x⟩ + b) over the corners that have the given x1.
func meanGradient(gradient, row []float64, x1 float64, z []float64) {
	rest, share := row[3:], row[0]/float64(len(z))
	z[0] = row[1] + row[2]*x1 - floats.Sum(rest)
	for j, w := range rest {
		floats.AddConst(2*w, append(z[1<<j:1<<j], z[:1<<j]...))
	}
	for k, value := range z {
		z[k] = float64(1 - math.Float64bits(value)>>63) // the slope, without a branch
	}
	for j := len(rest) - 1; j >= 0; j-- {
		low, high := z[:1<<j], z[1<<j:2<<j]
		gradient[3+j] = share * (floats.Sum(high) - floats.Sum(low))
		floats.Add(low, high)
	}
	gradient[1], gradient[2] = share*z[0], share*z[0]*x1
	gradient[0] = floats.Dot(gradient[1:], row[1:]) / row[0] // the unit is homogeneous
}
