package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
)

// subject is what all the runs and limits of a page have in common. It chooses words that hold for every one of them.
type subject struct {
	loss        model.Loss
	oneLoss     bool    // loss is that of all runs
	noise       float64 // the deviation of the label noise; 0 unless all runs have the same
	outputs     int     // 0 if the runs differ in it
	oneHot      bool    // every label is one of several classes, with an output each
	onFile      bool
	mirrored    bool
	flow        bool // every run has ε = 0
	ownFlow     bool // the limit is just the particles of init.file, moved at ε = 0 unless it is discrete
	discrete    bool // every limit takes its runs' own steps
	normIsFixed bool // no run can change ‖w‖, so its law says nothing
	// The formulas of the experiment's own means, by name. A formula on which the runs differ is empty.
	particleMeans, dataMeans map[string]string

	time       figure.Axis // of every figure against time
	timeRemark string      // for the caption of the risk
}

func subjectOf(folders []Folder) *subject {
	var all []*store.Settings
	var steps []float64
	for _, f := range folders {
		for i := range f.Runs {
			all, steps = append(all, f.Runs[i].Settings), append(steps, f.Runs[i].Epsilon)
		}
		for _, limit := range f.Limits {
			all = append(all, limit.Settings)
		}
	}
	every := func(holds func(*store.Settings) bool) bool { return len(all) > 0 && len(only(all, holds)) == len(all) }
	s := &subject{
		onFile:   every(func(s *store.Settings) bool { return s.Table != "" }),
		oneHot:   every(func(s *store.Settings) bool { return s.Model.Data.Classes }),
		mirrored: every(func(s *store.Settings) bool { return s.Model.Init.Mirror }),
		flow:     len(steps) > 0 && !anyPositive(steps),
		// With a temperature each given particle spreads out into a law, so the limit is more than their flow.
		ownFlow:       every(func(s *store.Settings) bool { return s.Start != "" && s.Model.Temperature == 0 }),
		discrete:      every(func(s *store.Settings) bool { return s.Discrete }),
		normIsFixed:   every(func(s *store.Settings) bool { return s.Model.Sphere > 0 || !s.Model.Train.W }),
		particleMeans: formulas(each(all, func(s *store.Settings) []model.Mean { return s.Model.ParticleMeans })),
		dataMeans:     formulas(each(all, func(s *store.Settings) []model.Mean { return s.Model.DataMeans })),
	}
	s.loss, s.oneLoss = common(each(all, func(s *store.Settings) model.Loss { return s.Model.Loss }))
	s.outputs, _ = common(each(all, func(s *store.Settings) int { return s.Model.Outputs() }))
	s.noise, _ = common(each(all, func(s *store.Settings) float64 { return s.Model.Data.Noise }))
	return s
}

// common returns the value that all the items have, or the zero value if they differ.
func common[T comparable](items []T) (value T, found bool) {
	if len(slices.Compact(items)) != 1 {
		return value, false
	}
	return items[0], true
}

// formulas gathers the means of several models by name.
func formulas(ofModels [][]model.Mean) map[string]string {
	byName := map[string]string{}
	for _, mean := range slices.Concat(ofModels...) {
		if earlier, seen := byName[mean.Name]; seen && earlier != mean.Formula {
			mean.Formula = ""
		}
		byName[mean.Name] = mean.Formula
	}
	return byName
}

// among keeps the quantities that are some of the experiment's own means.
func among(means map[string]string, quantities []rates.Quantity) []rates.Quantity {
	return only(quantities, func(q rates.Quantity) bool {
		_, found := means[q.Name]
		return found
	})
}

// runName and limitName stand in legends.
func (s *subject) runName() string {
	if s.flow {
		return "N particles, ε = 0"
	}
	return "SGD"
}

func (s *subject) limitName() string {
	if s.discrete {
		return "discrete limit"
	}
	if s.ownFlow {
		return "own flow"
	}
	return "limit"
}

// theLimit stands in sentences.
func (s *subject) theLimit() string {
	if s.ownFlow && !s.discrete {
		return "the particles' own flow"
	}
	return "the limit"
}

// quantity gives the risk and the accuracy on a file their full names.
func (s *subject) quantity(q rates.Quantity) rates.Quantity {
	if s.onFile && (q.Name == observe.Risk || q.Name == observe.Accuracy) {
		q.Symbol = "training " + q.Symbol
	}
	return q
}

func (s *subject) risk() rates.Quantity { return s.quantity(rates.Risk()) }

var lossFormulas = map[model.Loss]string{
	model.Square: "E(y − ŷ)²", model.Logistic: "E log(1 + exp(−yŷ))", model.Exponential: "E exp(−yŷ)",
	model.CrossEntropy: "(cross-entropy)",
}

// definition is a quantity's name, with its formula if the name does not tell.
func (s *subject) definition(q rates.Quantity) string {
	isLoss := q.Name == observe.Risk || q.Name == observe.TestRisk
	formula := cmp.Or(s.particleMeans[q.Name], s.dataMeans[q.Name])
	switch {
	case isLoss && s.oneLoss && s.loss == model.Square && s.outputs != 1:
		return q.Symbol + " E‖y − ŷ‖²"
	case isLoss && s.oneLoss:
		return q.Symbol + " " + lossFormulas[s.loss]
	case isLoss:
		return q.Symbol + " E ℓ(y, ŷ)"
	case formula != "":
		return q.Symbol + " = E[" + formula + "]"
	}
	return q.Symbol
}

// distances drops those that would mislead. They are the distances in ‖w‖ if that is fixed, and the sliced W₂ if ‖w‖ is
// the only coordinate, since it then repeats the W₂ of ‖w‖. It also drops the floors if the limit is the particles'
// own flow, from which they were not drawn.
func (s *subject) distances(all []rates.Quantity) []rates.Quantity {
	several := slices.ContainsFunc(all, func(d rates.Quantity) bool {
		return strings.HasPrefix(d.Name, "wasserstein2_") && d.Name != observe.NormW2
	})
	all = only(all, func(d rates.Quantity) bool {
		ofNorm := d.Name == observe.NormW2 || d.Name == "wasserstein1_norm"
		misleads := ofNorm && s.normIsFixed || d.Name == observe.SlicedW2 && !several
		return !misleads
	})
	for i := 0; s.ownFlow && i < len(all); i++ {
		all[i].FloorColumn = ""
	}
	return all
}
