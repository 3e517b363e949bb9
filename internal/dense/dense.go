// Package dense takes many particles through many points: two matrix products around an activation.
//
// Particles are rows (a, b, w), and σ*(x;θ) = a·σ(⟨w,x⟩ + b). With several outputs a has a number for each, and so has
// every prediction and residual, point after point.
//
// Terms are found in float32 on the vector kernels, and
// long sums are kept in about float64. How the work is cut up follows from its size alone, so any number of threads
// gives the same bits.
package dense

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/kernel/tabulate"
	"github.com/meanfield/meanfield/internal/team"
	"github.com/meanfield/meanfield/pkg/model"
)

const (
	// enoughJobs keeps the threads of a large machine busy. Sums are cut up no further, since each piece needs room.
	enoughJobs = 64
	// jobChunks is how many chunks of points repay the cost of laying particles out in tiles.
	jobChunks = 24
	// threadCost is how many nanoseconds of work repay waking a thread.
	threadCost = 8000
)

// Nanoseconds of a core with AVX-512, from BenchmarkLayer.
const (
	loadCost = 1.2 // for each number of a particle
	// For a particle at a point:
	inputCost  = 0.0105
	lineCost   = 0.05 // a ramp or a polynomial
	curveCost  = 0.15
	splineCost = 0.38
	// GradientCost is that of Gradient over that of Predict.
	GradientCost = 2
)

// Layer is an activation, and the threads that apply it.
type Layer struct {
	unit    kernel.Unit
	kernels *kernel.Set
	plain   func(z float64) (value, slope float64) // in the place of a unit, if no table holds the activation
	threads *team.Team
}

// New prepares an activation. With no team the caller does all the work, and may call from many goroutines at once.
func New(activation model.Activation, threads *team.Team) (*Layer, error) {
	shape, err := activation.Shape()
	if err != nil {
		return nil, err
	}
	unit, err := tabulate.Activation(activation)
	if err != nil {
		return &Layer{plain: shape.At, threads: threads}, nil //nolint:nilerr // the plain loops serve every activation
	}
	return &Layer{unit: unit, kernels: kernel.Sets[0], threads: threads}, nil
}

// NewCurve prepares a curved shape that is no activation of a model, with no team.
func NewCurve(shape model.Shape) (*Layer, error) {
	unit, err := tabulate.Curve(shape)
	if err != nil {
		return nil, err
	}
	return &Layer{unit: unit, kernels: kernel.Sets[0]}, nil
}

// With returns the layer on another team.
func (l *Layer) With(threads *team.Team) *Layer {
	return &Layer{unit: l.unit, kernels: l.kernels, plain: l.plain, threads: threads}
}

// Vectorised reports whether the vector kernels hold the activation. If not, the layer takes Plain loops.
func (l *Layer) Vectorised() bool { return l.plain == nil }

// Splined reports whether the activation is held as a spline.
func (l *Layer) Splined() bool { return l.unit.Form == kernel.Spline }

// Cost is about the nanoseconds that Predict takes on one core. It is the same on every machine.
func (l *Layer) Cost(particles, points int, layout model.Layout) float64 {
	each := curveCost
	switch l.unit.Form {
	case kernel.Ramp, kernel.Polynomial:
		each = lineCost
	case kernel.Spline:
		each = splineCost
	}
	if l.plain != nil {
		each = plainCost
	}
	each += float64(inputCost * float64(layout.W.Len()+1))
	if outputs := layout.A.Len(); outputs > 1 {
		each += lineCost + float64(inputCost*float64(outputs))
		points = tilesFor(points) * kernel.Tile
	}
	perParticle := float64(float64(points)*each) + float64(loadCost*float64(layout.Width()))
	return float64(tilesFor(particles)*kernel.Tile) * perParticle
}

// Predict sets out to Σᵢ weights[i]·σ*(xₖ;θᵢ) at each point. Nil weights are 1/N each.
func (l *Layer) Predict(out []float64, points *Points, rows, weights []float64) {
	width := points.layout.Width()
	n := len(rows) / width
	scale := 1.0
	if weights == nil {
		scale = 1 / float64(n)
	}
	dim, outputs := points.layout.W.Len(), points.outputs()
	out = out[:points.Len()*outputs]
	cost := l.Cost(n, points.Len(), points.layout)
	if l.plain != nil {
		if weights == nil {
			weights = slices.Repeat([]float64{scale}, n)
		}
		l.sum(out, 1, points.Len(), cost, func(sums []float64, _, k int) {
			Plain{l.plain, points.layout}.Predict(sums[k*outputs:][:outputs], points.x[k*dim:], rows, weights)
		})
		return
	}
	stretches := cut(points.chunks(), points.chunks()/jobChunks)
	groups := cut(tilesFor(n), enoughJobs/stretches.pieces)
	if outputs > 1 {
		groups = cut(tilesFor(n), min(groups.pieces, tilesFor(n)/groupTiles, groupNumbers/max(len(out), 1)))
	}
	l.sum(out, groups.pieces, stretches.pieces, cost, func(sums []float64, group, stretch int) {
		memory := borrow(l, points)
		defer memory.release()
		first, end := groups.piece(group)
		from, to := stretches.piece(stretch)
		end = min(end*kernel.Tile, n)
		for i := first * kernel.Tile; i < end; i += memory.capacity() {
			slab := rows[i*width : min(i+memory.capacity(), end)*width]
			memory.predict(sums, slab, weights[min(i, len(weights)):], scale, from, to)
		}
	})
}

// Gradient sets row i of out to Σₖ ∇⟨rₖ,σ*(xₖ;θᵢ)⟩, the gradient being in a, b and w.
func (l *Layer) Gradient(out []float64, points *Points, rows, residuals []float64) {
	layout, width := points.layout, points.layout.Width()
	n := len(rows) / width
	cost := GradientCost * l.Cost(n, points.Len(), layout)
	residuals = residuals[:points.Len()*points.outputs()]
	if l.plain != nil {
		l.sum(out[:len(rows)], 1, n, cost, func(sums []float64, _, i int) {
			plain := Plain{l.plain, layout}
			plain.Gradient(layout.Row(sums, i), points.x, layout.Row(rows, i), residuals)
		})
		return
	}
	narrowed := narrowResiduals{byPoint: make([]float32, len(residuals))}
	narrowed.size = narrow(narrowed.byPoint, residuals)
	if points.outputs() > 1 {
		narrowed.byOutput = byOutput(narrowed.byPoint, points.outputs())
	}
	tiles := max(tilesFor(n), 1)
	stretches := cut(points.chunks(), min(points.chunks()/jobChunks, enoughJobs/tiles))
	l.sum(out[:len(rows)], stretches.pieces, tiles, cost, func(sums []float64, stretch, tile int) {
		memory := borrow(l, points)
		defer memory.release()
		from, to := stretches.piece(stretch)
		first, end := tile*kernel.Tile*width, min((tile+1)*kernel.Tile, n)*width
		memory.gradient(sums[first:end], rows[first:end], from, to, narrowed)
	})
}

// sum sets out to a sum of some parts, in their order. The jobs of a part add to separate stretches of its sums.
func (l *Layer) sum(out []float64, parts, jobs int, cost float64, job func(sums []float64, part, job int)) {
	clear(out)
	if len(out) == 0 {
		return
	}
	sums := slices.AppendSeq([][]float64{out}, slices.Chunk(make([]float64, (parts-1)*len(out)), len(out)))
	run := func(item int) { job(sums[item/jobs], item/jobs, item%jobs) }
	if l.threads != nil {
		l.threads.Run(int(cost/threadCost), parts*jobs, run)
	} else {
		for item := range parts * jobs {
			run(item)
		}
	}
	for _, part := range sums[1:] {
		floats.Add(out, part)
	}
}

func tilesFor(particles int) int { return (particles + kernel.Tile - 1) / kernel.Tile }

// partition is a count of things, cut into nearly equal pieces.
type partition struct{ things, pieces int }

// cut makes at least one piece, and no more than there are things.
func cut(things, pieces int) partition { return partition{things, max(min(pieces, things), 1)} }

func (p partition) piece(i int) (from, to int) {
	return i * p.things / p.pieces, (i + 1) * p.things / p.pieces
}

// negligible is the share of the largest factor below which one counts as 0. Its products might be subnormal, and slow.
const negligible = 0x1p-60

// narrow sets dst = src/size, where the size is a power of two that brings src within the range of float32.
func narrow(dst []float32, src []float64) (size float64) {
	largest := 0x1p-1000 // so that its inverse is finite
	for _, value := range src {
		if math.Abs(value) > largest {
			largest = math.Abs(value)
		}
	}
	_, exponent := math.Frexp(largest)
	size = math.Ldexp(1, exponent-1)
	inverse := 1 / size
	for i, value := range src {
		value *= inverse
		if math.Abs(value) < negligible {
			value = 0
		}
		dst[i] = float32(value)
	}
	return size
}
