package limit

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// sums takes expectations over a table: the rows of a file, or points that stand for generated data.
type sums struct {
	*setting
	crowd
	generator *field.Generator

	// Each knob is nil where it does not apply.
	rows          *refine.Parameter // all there are, or else a sample that doubles
	panels, norms *refine.Parameter // or in its stead, Gauss rules
	cosines       *refine.Parameter
	widening      *refine.Parameter // measures what a hypercube's symmetry lacks: its first level is further off
}

func newSums(s *setting, l *labels, c crowd) (e *sums, err error) {
	law := s.model.Data
	e = &sums{setting: s, crowd: c}
	space, symmetry := field.Whole(law.Dim), law.Symmetry()
	switch {
	case c.given > 0: // their law has no symmetry, whatever that of the data
	case l != nil:
		space = l.reduced
	case symmetry.Blocks == nil:
	case !symmetry.Approximate:
		space = field.SpaceOf(law.Dim, symmetry)
	case law.Distribution().Atoms(law.Dim) > policy.FewRows && law.Dim-len(symmetry.Read) >= policy.LeastCubeRest:
		space, e.widening = field.SpaceOf(law.Dim, symmetry), refine.UpTo(1)
	}
	e.generator, err = field.NewGenerator(law, space)
	atoms, most := law.Distribution().Atoms(space.Head()), policy.TableNumbers/space.Width()
	switch {
	case law.IsTable(): // its rows are in memory already
		e.rows = sampleSizes(law.Dim, atoms, int(atoms))
	case !law.IsGaussian() || space.Head() > policy.RuleDirections:
		e.rows = sampleSizes(space.Head(), atoms, most)
	default:
		if space.Head() > 0 {
			e.panels = refine.Sequence(policy.PanelPoints, refine.GaussRule, nil)
		}
		if space.Blocks != nil {
			e.norms = refine.Sequence(policy.NormPoints, refine.Geometric, nil)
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

// sampleSizes returns the knob for a sample from so many rows.
func sampleSizes(features int, all float64, most int) *refine.Parameter {
	ladder := policy.Rows
	ladder.Most = min(ladder.Most, most)
	for ladder.First < min(policy.FewRows/2, policy.RowsPerFeature*features) {
		ladder.First *= 2
	}
	return refine.Sample(ladder, policy.FewRows, all)
}

func (e *sums) space() field.Space { return e.generator.Space }

func (e *sums) knobs() []*refine.Parameter {
	all := []*refine.Parameter{e.rows, e.panels, e.norms, e.cosines, e.widening}
	return slices.DeleteFunc(all, func(k *refine.Parameter) bool { return k == nil })
}

func (e *sums) sampled() bool { return e.rows != nil && !e.rows.IsExact() }

func (e *sums) gaussian() bool {
	return e.given == 0 && e.widening == nil && (e.model.Data.IsGaussian() || e.space().Blocks != nil)
}

func (e *sums) specs(job *work.Job, n int) (specs []field.Spec, err error) {
	for draw := uint64(0); draw == 0 || draw == 1 && e.sampled(); draw++ {
		table, err := e.table(job, draw)
		if err != nil {
			return nil, err
		}
		if e.model.Loss != model.Square && slices.ContainsFunc(table.Y, func(y float64) bool { return y*y != 1 }) {
			return nil, errTwoValues
		}
		few := e.given > 0 && n*len(table.Y) <= policy.PlainTerms
		specs = append(specs, field.SumsSpec{Space: e.space(), Table: table, Precise: e.precise || few})
	}
	return specs, nil
}

// judgeSize is that of the sample on which the risk is taken. That is wanted far less often than the drift.
func (e *sums) judgeSize(sizes field.Sizes) int {
	numbers := e.space().Width() * int(math.Pow(float64(max(sizes.Cosines, 1)), float64(len(e.space().Blocks))))
	turns := policy.JudgeAhead
	for turns > 0 && (e.rows.Ahead(turns)*numbers > policy.TableNumbers || len(e.times)<<turns > policy.JudgePasses) {
		turns--
	}
	return e.rows.Ahead(turns)
}

// table returns the table at the knobs' levels: draw 0 is for the drift, and 1 is an independent one for the risk.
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
		sizes.Samples = e.judgeSize(sizes)
	}
	if e.widening != nil && e.widening.Level == 0 {
		sizes.Widening = policy.CubeDoubt
	}
	return e.generator.Table(job, e.unit, sizes)
}
