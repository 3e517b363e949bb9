package limit

import (
	"cmp"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// sums takes expectations as sums over points: the rows of a table, or a quadrature rule for the law.
type sums struct {
	*setting
	fieldNeeds
	generator *field.Generator

	// The discretisation parameters. Each is nil where it does not apply.
	rows          *refine.Parameter // the size of a sample, which doubles until it has all atoms of a finite law
	panels, norms *refine.Parameter // instead of a sample, the sizes of Gauss rules
	cosines       *refine.Parameter // the size of the rule for the angle between x and w within a block
}

// chooseSpace returns the coordinates in which to sum. If they rest on an approximate symmetry, corners.go
// checks it.
func chooseSpace(law samples.Law, l *labels, needs fieldNeeds) field.Space {
	symmetry := law.Symmetry()
	switch {
	case needs.given > 0:
		return field.WholeOf(law)
	case l != nil:
		return l.reduced
	}
	// An approximate symmetry is used only where summing over the atoms would cost far more.
	fewAtoms := law.Distribution().Atoms(law.Dim) <= policy.FewRows
	tooCoarse := fewAtoms || law.Dim-len(symmetry.Read) < policy.LeastCubeRest
	if symmetry.Blocks == nil || symmetry.Approximate && tooCoarse {
		return field.WholeOf(law)
	}
	return field.SpaceOf(law, symmetry)
}

func newSums(s *setting, l *labels, needs fieldNeeds) (e *sums, err error) {
	law := s.model.Data
	e = &sums{setting: s, fieldNeeds: needs}
	space := chooseSpace(law, l, needs)
	e.generator, err = field.NewGenerator(law, space)
	atoms, most := law.Distribution().Atoms(space.Signed()), policy.TableNumbers/space.Width()
	switch {
	case law.IsTable(): // its rows are in memory already
		e.generator.Growth, e.generator.Drawn = s.unit.Growth, cmp.Or(s.drawn, e.generator.Drawn)
		e.rows = sampleSizes(law.Dim, atoms, int(atoms))
		if needs.allRows {
			e.rows.Level = e.rows.MaxLevel
		}
	case !law.IsGaussian() || space.Signed() > policy.RuleDirections:
		e.rows = sampleSizes(space.Signed(), atoms, most)
	default:
		if space.Signed() > 0 {
			e.panels = refine.Sequence(policy.PanelPoints, refine.GaussRule, nil)
		}
		if space.Blocks != nil {
			e.norms = refine.Sequence(policy.NormPoints, refine.GaussRule, nil)
		}
	}
	if space.Blocks != nil && !s.unit.Averages(space) {
		e.cosines = refine.Sequence(policy.SmoothCosines, refine.Geometric, nil)
		if len(s.unit.Kinks) > 0 {
			e.cosines = refine.Sequence(policy.KinkedCosines, refine.GaussRule, nil)
		}
	}
	return e, err
}

// newSmoothSums returns sums for functions of the prediction. That is far smoother than a single unit, so its Gauss
// rules need panels only where the labels bend, and they converge steadily.
func newSmoothSums(s *setting, l *labels) (*sums, error) {
	e, err := newSums(s, l, s.needs())
	if err != nil {
		return nil, err
	}
	e.generator.Smooth = true
	if e.panels != nil {
		e.panels = refine.Sequence(policy.AxisPoints, refine.Geometric, nil)
	}
	if e.norms != nil {
		e.norms.Convergence = refine.Geometric
	}
	return e, nil
}

// sampleSizes returns the parameter for the size of a sample from a law with so many atoms. The first sample has
// several rows for each feature, since the network would only interpolate fewer.
func sampleSizes(features int, atoms float64, most int) *refine.Parameter {
	levels := policy.Rows
	levels.Most = min(levels.Most, most)
	for levels.First < min(policy.FewRows/2, policy.RowsPerFeature*features) {
		levels.First *= 2
	}
	return refine.Sample(levels, policy.FewRows, atoms)
}

func (e *sums) space() field.Space { return e.generator.Space }

func (e *sums) parameters() []*refine.Parameter {
	all := []*refine.Parameter{e.rows, e.panels, e.norms, e.cosines}
	return slices.DeleteFunc(all, func(k *refine.Parameter) bool { return k == nil })
}

func (e *sums) summed() bool  { return true }
func (e *sums) sampled() bool { return e.rows != nil && !e.rows.IsExact() }

func (e *sums) exactlyReduced() bool {
	law := e.model.Data
	return e.given == 0 && !law.Symmetry().Approximate && (law.IsGaussian() || e.space().Blocks != nil)
}

func (e *sums) specs(job *work.Job, n int) (specs []field.Spec, err error) {
	for draw := uint64(0); draw == 0 || draw == 1 && e.sampled() && !e.discrete; draw++ {
		table, err := e.table(job, draw)
		if err != nil {
			return nil, err
		}
		signs := e.model.Loss == model.Logistic || e.model.Loss == model.Exponential
		if signs && slices.ContainsFunc(table.Y, func(y float64) bool { return y*y != 1 }) {
			return nil, errTwoValues
		}
		few := e.given > 0 && n*table.Len() <= policy.PlainTerms
		specs = append(specs, field.SumsSpec{Space: e.space(), Table: table, Precise: e.precise || few})
	}
	return specs, nil
}

// validationSize is the size of the sample on which the risk is taken. It can be several levels larger than the sample
// for the drift, because the risk is needed only at the observed times.
func (e *sums) validationSize(sizes field.Sizes) int {
	numbers := e.space().Width() * int(math.Pow(float64(max(sizes.Cosines, 1)), float64(len(e.space().Blocks))))
	affordable := func(ahead int) bool {
		return e.rows.Ahead(ahead)*numbers <= policy.TableNumbers && len(e.times)<<ahead <= policy.ValidationPasses
	}
	ahead := policy.ValidationDoublings
	for ahead > 0 && !affordable(ahead) {
		ahead--
	}
	return e.rows.Ahead(ahead)
}

// table returns the points at the current levels. Draw 0 is for the drift, and draw 1 is the validation sample.
func (e *sums) table(job *work.Job, draw uint64) (*field.Table, error) {
	value := func(k *refine.Parameter) int {
		if k == nil {
			return 0
		}
		return k.Value()
	}
	sizes := field.Sizes{
		Samples: value(e.rows), PanelPoints: value(e.panels), NormPoints: value(e.norms), Cosines: value(e.cosines),
	}
	sizes.Seed = uint64(sizes.Samples) + 1 + 2*draw
	if draw > 0 {
		sizes.Samples = e.validationSize(sizes)
	}
	return e.generator.Table(job, e.unit, sizes)
}
