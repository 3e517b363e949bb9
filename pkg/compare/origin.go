package compare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// origin writes the starting law as a function of a few independent standard normals, its scores.
//
// Within a block of coordinates on which the data have no preferred direction, a particle keeps its direction and only
// its norm matters. So the particle whose whole norm lies on the block's first coordinate stands for them all.
type origin struct {
	model *model.Model
	parts [][]int // of w: single coordinates, which have a sign, and blocks
	// coins says, for each score, that only its sign matters. The scores are a's, the mirror's, b's and then w's.
	coins []bool
	// columns are those of a particle's row that can be other than 0: a, b, and the first of each part.
	columns []int
}

func newOrigin(m *model.Model, onto model.Projection) origin {
	o := origin{model: m, parts: partsOf(m.Data, onto), columns: []int{model.ColumnA, model.ColumnB}}
	if random(m.Init.A) {
		o.coins = append(o.coins, m.Init.A.Kind == model.Signs)
	}
	if o.mirrored() {
		o.coins = append(o.coins, true)
	}
	if random(m.Init.B) {
		o.coins = append(o.coins, m.Init.B.Kind == model.Signs)
	}
	for k, part := range o.parts {
		o.columns = append(o.columns, model.ColumnW+part[0])
		// On a sphere the last part has what norm is left, and at most a sign to choose.
		determined := o.onSphere() && k == len(o.parts)-1
		if !determined || len(part) == 1 {
			o.coins = append(o.coins, determined)
		}
	}
	return o
}

func random(law model.Law) bool { return law.Kind != model.Constant && law.Scale != 0 }

// mirrored reports whether the mirror changes the law of a. It does not if that is symmetric already.
func (o origin) mirrored() bool { return o.model.Init.Mirror && o.model.Init.A.Mean != 0 }

func (o origin) onSphere() bool { return o.model.Sphere > 0 || o.model.Init.W.Kind == model.Sphere }

// partsOf splits w into the projection's coordinates and blocks if the data have that symmetry, and else into all of
// its coordinates.
func partsOf(data samples.Law, onto model.Projection) (parts [][]int) {
	s := data.Symmetry()
	shown := len(s.Read) == len(onto.Coordinates) && len(s.Blocks) == max(len(onto.Blocks), 1)
	if s.Approximate || !shown {
		s = samples.NoSymmetry(data.Dim)
	}
	return append(slices.Collect(slices.Chunk(s.Read, 1)), s.Blocks...)
}

// narrow rewrites a projection for rows that have only the origin's columns.
func (o origin) narrow(onto model.Projection) (narrowed model.Projection) {
	within := func(coordinates []int) (places []int) {
		for _, j := range coordinates {
			if place := slices.Index(o.columns, model.ColumnW+j); place >= 0 {
				places = append(places, place-model.ColumnW)
			}
		}
		return places
	}
	narrowed.Coordinates = within(onto.Coordinates)
	for _, block := range onto.Blocks {
		narrowed.Blocks = append(narrowed.Blocks, within(block))
	}
	return narrowed
}

// start overwrites a row with the particle that has these scores.
func (o origin) start(row, scores []float64) {
	next := func(used bool) (score float64) {
		if used && len(scores) > 0 {
			score, scores = scores[0], scores[1:]
		}
		return score
	}
	m := o.model
	clear(row)
	row[model.ColumnA] = m.Init.A.Draw(next(random(m.Init.A)))
	row[model.ColumnA] *= math.Copysign(1, next(o.mirrored()))
	row[model.ColumnB] = m.Init.B.Draw(next(random(m.Init.B)))

	radius, others := cmp.Or(m.Sphere, m.Init.W.Scale), m.Data.Dim
	for _, part := range o.parts {
		others -= len(part)
		w := &row[model.ColumnW+part[0]]
		if o.onSphere() {
			share := sphereShare(next(true), len(part), others)
			*w, radius = radius*share, radius*math.Sqrt(1-share*share)
		} else {
			*w = normalPart(next(true), len(part)) * m.Init.W.Scale / math.Sqrt(float64(m.Data.Dim))
		}
	}
}

// normalPart turns a score into one standard normal, or into the norm of several.
func normalPart(score float64, size int) float64 {
	if size == 1 {
		return score
	}
	return math.Sqrt(distuv.ChiSquared{K: float64(size)}.Quantile(distuv.UnitNormal.CDF(score)))
}

// sphereShare turns a score into one coordinate, or the norm of several, of a point on a unit sphere that has others.
func sphereShare(score float64, size, others int) float64 {
	level := distuv.UnitNormal.CDF(score)
	switch {
	case others == 0:
		return math.Copysign(1, score)
	case size == 1:
		return 2*distuv.Beta{Alpha: float64(others) / 2, Beta: float64(others) / 2}.Quantile(level) - 1
	}
	return math.Sqrt(distuv.Beta{Alpha: float64(size) / 2, Beta: float64(others) / 2}.Quantile(level))
}
