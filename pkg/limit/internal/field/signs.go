package field

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// signSums is the pointSums for a Space with Unread coordinates. Its points are the corners of the other coordinates.
// At each it averages the unit over all signs of the unread ones, without listing those.
//
// Let ρ be the norm of w on the unread coordinates, and u its direction. They add ρ·S to the unit's argument, where
// S = Σ ±uⱼ has the characteristic function φ(ω) = Π cos(ω·uⱼ). A Fourier sum turns φ into a weight for each value t of
// an even grid. So a particle stands for several copies in the block space, each with ρ·t added to its bias.
type signSums struct {
	Space
	block Space     // of the copies
	inner pointSums // of the copies

	offsets     []float64   // the values t
	cosine, sin [][]float64 // for each frequency ω, its part in the weight of each t, per unit of φ(ω)
	// blur is the norm on the block that a copy keeps, as a share of ρ. A unit that Averages then has its kinks
	// smoothed over about one cell, so that no particle catches on the grid. The weights undo that smoothing.
	blur float64
	// If the Space is Rotated, these are φ(ω) and −φ′(ω) for a uniform direction, whatever u is.
	sphere, sphereSlope []float64
}

const (
	// signReach is the half-width of the grid. By Hoeffding's inequality, S lies beyond it with a chance below 2·10⁻⁸.
	signReach = 6.1
	// baseFrequency is the lowest frequency, of which the others are multiples.
	baseFrequency = math.Pi / signReach
	// The Fourier sum fades out around fadeAt times its highest frequency, over fadeWidth/√(grid points) times that.
	// Cut off sharply, it would ring up to the ends of the grid wherever S has few values.
	fadeAt, fadeWidth = 0.65, 1
	// blurCells is the blur in cells of the grid. Undoing it multiplies the highest frequency by about six.
	blurCells = 0.6
)

// newSignSums takes a table in the block space.
func newSignSums(job *work.Job, s Space, table *Table, unit *Unit, precise bool) *signSums {
	points := s.Grid
	f := &signSums{Space: s, block: s.block(), inner: newPointSums(job, table, unit, precise)}
	cell := 2 * signReach / float64(points)
	f.offsets = floats.Span(make([]float64, points), cell/2-signReach, signReach-cell/2)
	if table.Averaged > 0 {
		f.blur = blurCells * cell
	}
	for q := 1; q < points/2; q++ {
		omega := baseFrequency * float64(q)
		blurred, _ := sphereCharacteristic(len(s.Unread), f.blur*omega)
		fade := math.Erfc((2*float64(q)/float64(points)-fadeAt)*math.Sqrt(float64(points))/fadeWidth) / 2
		cosine, sin := make([]float64, points), make([]float64, points)
		for m, t := range f.offsets {
			sin[m], cosine[m] = math.Sincos(omega * t)
		}
		floats.Scale(2*fade/blurred/float64(points), cosine)
		floats.Scale(2*fade/blurred/float64(points), sin)
		f.cosine, f.sin = append(f.cosine, cosine), append(f.sin, sin)
		if s.Rotated {
			value, slope := sphereCharacteristic(len(s.Unread), omega)
			f.sphere, f.sphereSlope = append(f.sphere, value), append(f.sphereSlope, -slope)
		}
	}
	return f
}

// sphereCharacteristic returns E cos(ω·g) and its slope in ω, where g is √dim times one coordinate of a uniform
// direction. It uses the midpoint rule in the angle.
func sphereCharacteristic(dim int, omega float64) (value, slope float64) {
	root := math.Sqrt(float64(dim))
	reach, points := min(normalReach/root, math.Pi/2), 32+int(4*omega)
	var mass float64
	for i := range points {
		along, across := math.Sincos(reach * (float64(i) + 0.5) / float64(points))
		weight := math.Pow(across, float64(dim-2))
		sin, cos := math.Sincos(omega * root * along)
		mass, value, slope = mass+weight, value+weight*cos, slope-weight*root*along*sin
	}
	return value / mass, slope / mass
}

// passCost is that of one pass over the unread coordinates and the grid, for n particles.
func (f *signSums) passCost(n int) float64 {
	frequencies, unread := float64(len(f.cosine)), float64(len(f.Unread))
	each := float64(len(f.offsets)) * (scalarCost*frequencies + copyCost)
	if !f.Rotated {
		each += unread * (normalCost + 3*scalarCost*frequencies)
	}
	return float64(n) * (each + copyCost*unread)
}

func (f *signSums) cost(n int) float64 {
	return (2+gradientPasses)*f.passCost(n) + f.inner.cost(n*len(f.offsets))
}

// gradientPasses is the cost of the gradient in the unread coordinates, in units of passCost.
const gradientPasses = 1.5

// spread describes some particles as their copies.
type spread struct {
	copies     Nodes     // the weights of each particle's copies add up to 1
	directions []float64 // u of each particle
	phi        []float64 // φ of each particle, at each frequency
}

func (f *signSums) spread(job *work.Job, rows []float64) spread {
	whole, reduced, points, unread := f.Layout(), f.block.Layout(), len(f.offsets), len(f.Unread)
	n, frequencies := len(rows)/whole.Width(), len(f.cosine)
	s := spread{
		Nodes{make([]float64, n*points*reduced.Width()), make([]float64, n*points)},
		make([]float64, n*unread), make([]float64, n*frequencies),
	}
	job.Split(n, plainGrain, f.passCost(n), func(from, to int) {
		own, direction, cos := make([]float64, reduced.Width()), make([]float64, f.Dim), newMultiples(unread)
		for i := from; i < to; i++ {
			row, u, phi := whole.Row(rows, i), s.directions[i*unread:][:unread], s.phi[i*frequencies:][:frequencies]
			copy(own, row[:whole.W.From])
			f.block.reduce(reduced.W.Of(own), direction, whole.W.Of(row))
			for j, c := range f.Unread {
				u[j] = direction[c]
			}
			f.characteristic(phi, u, cos)
			norm, weights := own[len(own)-1], s.copies.Weights[i*points:][:points]
			own[len(own)-1] *= f.blur
			for m, t := range f.offsets {
				shifted := reduced.Row(s.copies.Rows, i*points+m)
				copy(shifted, own)
				shifted[reduced.B.From] += norm * t
				weights[m] = 1 / float64(points)
			}
			for q, cosine := range f.cosine {
				floats.AddScaled(weights, phi[q], cosine)
			}
		}
	})
	return s
}

// multiples steps through the cosines or the sines of the multiples of several angles, by their recurrence.
type multiples struct{ before, now, twiceCos []float64 }

func newMultiples(angles int) *multiples {
	return &multiples{make([]float64, angles), make([]float64, angles), make([]float64, angles)}
}

// startCosines begins at the lowest frequency.
func (m *multiples) startCosines(u []float64) {
	for j, part := range u {
		cos := math.Cos(baseFrequency * part)
		m.before[j], m.now[j], m.twiceCos[j] = 1, cos, 2*cos
	}
}

// characteristic sets phi to φ at each frequency.
func (f *signSums) characteristic(phi, u []float64, cos *multiples) {
	if f.Rotated {
		copy(phi, f.sphere)
		return
	}
	cos.startCosines(u)
	for q := range phi {
		phi[q] = floats.Prod(cos.now)
		cos.next()
	}
}

func (m *multiples) next() {
	before, twiceCos := m.before[:len(m.now)], m.twiceCos[:len(m.now)]
	for j, now := range m.now {
		before[j] = twiceCos[j]*now - before[j]
	}
	m.before, m.now = m.now, before
}

// chunk is the number of particles whose copies are held at once.
func (f *signSums) chunk() int { return ChunkRows(len(f.offsets) * f.block.Width()) }

func (f *signSums) predict(job *work.Job, law Nodes) (out []float64) {
	for from := 0; from < len(law.Weights); from += f.chunk() {
		to := min(from+f.chunk(), len(law.Weights))
		copies := f.spread(job, law.Rows[from*f.Width():to*f.Width()]).copies
		for i, weight := range law.Weights[from:to] {
			floats.Scale(weight, copies.Weights[i*len(f.offsets):][:len(f.offsets)])
		}
		part := f.inner.predict(job, copies)
		if out != nil {
			floats.Add(part, out)
		}
		out = part
	}
	return out
}

func (f *signSums) gradient(job *work.Job, factors, rows, out []float64) {
	clear(out)
	for chunk := range slices.Chunk(rows, f.chunk()*f.Width()) {
		f.addGradient(job, factors, chunk, out[:len(chunk)])
		out = out[len(chunk):]
	}
}

// addGradient averages the gradients of each particle's copies. That in an unread coordinate is the mean of the
// gradient in the bias times that coordinate's sign, and the sign turns its cosine in φ into a sine.
func (f *signSums) addGradient(job *work.Job, factors, rows, out []float64) {
	whole, reduced, points, unread := f.Layout(), f.block.Layout(), len(f.offsets), len(f.Unread)
	n, s := len(rows)/whole.Width(), f.spread(job, rows)
	inner := make([]float64, len(s.copies.Rows))
	f.inner.gradient(job, factors, s.copies.Rows, inner)
	job.Split(n, plainGrain, gradientPasses*f.passCost(n), func(from, to int) {
		mean, inBias, odd := make([]float64, reduced.Width()), make([]float64, points), make([]float64, len(f.sin))
		inUnread, cos, sin := make([]float64, unread), newMultiples(unread), newMultiples(unread)
		for i := from; i < to; i++ {
			clear(mean)
			for m, weight := range s.copies.Weights[i*points:][:points] {
				own := reduced.Row(inner, i*points+m)
				for column, x := range own {
					mean[column] += weight * x
				}
				inBias[m] = own[reduced.B.From]
			}
			row := whole.Row(out, i)
			copy(row, mean[:whole.W.From])
			inW := whole.W.Of(row)
			for j, c := range f.block.Coordinates {
				inW[c] = mean[reduced.W.From+j]
			}
			for q, sines := range f.sin {
				odd[q] = floats.Dot(sines, inBias)
			}
			f.unreadGradient(inUnread, odd, s.phi[i*len(odd):][:len(odd)], s.directions[i*unread:][:unread], cos, sin)
			for j, c := range f.Unread {
				inW[c] = inUnread[j]
			}
		}
	})
}

// unreadGradient sets out to the gradient in the unread coordinates, from the sine transform of that in the bias.
func (f *signSums) unreadGradient(out, odd, phi, u []float64, cos, sin *multiples) {
	if f.Rotated {
		floats.ScaleTo(out, floats.Dot(odd, f.sphereSlope), u)
		return
	}
	clear(out)
	// The division must undo the very factor that is in φ, so the cosines come from the same recurrence.
	cos.startCosines(u)
	for j, part := range u {
		sin.before[j], sin.now[j], sin.twiceCos[j] = 0, math.Sin(baseFrequency*part), cos.twiceCos[j]
	}
	for q, term := range odd {
		term *= phi[q]
		for j := 0; j < len(out) && term != 0; j++ {
			out[j] += term * sin.now[j] / cos.now[j]
		}
		cos.next()
		sin.next()
	}
}
