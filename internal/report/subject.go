package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/model"
)

// subject is what a page is about. It chooses the words, so that they hold for the experiment at hand.
type subject struct {
	settings map[string]string // those that all runs share, by keys such as "network.loss"
	varied   []string          // the other keys
	changed  []string          // the shared settings that are not at their defaults, as "key = value"
	flow     bool              // every run has ε = 0

	time       figure.Axis // of every figure against time
	timeRemark string      // for the caption of the risk
}

// bookkeeping lists the settings that only say what is stored, and have no fixed default.
var bookkeeping = []string{"observe.times", "observe.particles", "limit.trial"}

// subjectOfOne reads the stored experiment, which folders of every format have.
func subjectOfOne(results *store.Results) *subject {
	s := &subject{settings: map[string]string{}}
	settings, _ := experiment.Settings(results.Experiment) // without them, the words are only more general
	for _, setting := range settings {
		s.settings[setting.Key] = setting.Text
		if !setting.Default && !slices.Contains(bookkeeping, setting.Key) {
			s.changed = append(s.changed, setting.Key+" = "+setting.Text)
		}
	}
	for _, axis := range results.Axes {
		s.varied = append(s.varied, axis.Key)
	}
	stepped := slices.ContainsFunc(results.Runs, func(r store.Run) bool { return r.Epsilon > 0 })
	s.flow = len(results.Runs) > 0 && !stepped
	return s
}

// number is a setting that is a number, or a formula in no variable. Otherwise it is 0.
func (s *subject) number(key string) float64 {
	constant, err := formula.Parse(s.settings[key])
	if err != nil {
		return 0
	}
	return constant.At(nil)
}

// mayBeSet reports whether a key that is off by default is on in any run.
func (s *subject) mayBeSet(key string) bool {
	return s.settings[key] != "" && s.settings[key] != "0" || slices.Contains(s.varied, key)
}

// loss is the loss of all runs, if they have one.
func (s *subject) loss() (loss model.Loss, shared bool) {
	if name := s.settings["network.loss"]; name != "square" {
		loss = model.Loss(name)
	}
	return loss, !slices.Contains(s.varied, "network.loss")
}

func (s *subject) onFile() bool { return s.settings["data.kind"] == "file" }

// ownFlow reports whether the limit is just the given particles, moved at ε = 0. Temperature would spread each out.
func (s *subject) ownFlow() bool {
	given := s.mayBeSet("init.file") && s.settings["init.w.law"] == ""
	return given && !s.mayBeSet("sgd.temperature")
}

// runName and limitName stand in legends.
func (s *subject) runName() string {
	if s.flow {
		return "N particles, ε = 0"
	}
	return "SGD"
}

func (s *subject) limitName() string {
	if s.ownFlow() {
		return "own flow"
	}
	return "limit"
}

// theLimit stands in sentences.
func (s *subject) theLimit() string {
	if s.ownFlow() {
		return "the particles' own flow"
	}
	return "the limit"
}

// quantity gives the risk and the accuracy on a file their full names.
func (s *subject) quantity(q rates.Quantity) rates.Quantity {
	if s.onFile() && (q.Key == observe.Risk || q.Key == observe.Accuracy) {
		q.Name = "training " + q.Name
	}
	return q
}

func (s *subject) risk() rates.Quantity { return s.quantity(rates.Risk()) }

var lossFormulas = map[model.Loss]string{
	model.Square: "E(y − ŷ)²", model.Logistic: "E log(1 + exp(−yŷ))", model.Exponential: "E exp(−yŷ)",
}

// meanTables are where the experiment defines its own means.
var meanTables = []string{"observe.particle_means", "observe.data_means"}

// definition is a quantity's name, with its formula if the name does not tell.
func (s *subject) definition(q rates.Quantity) string {
	if q.Key == observe.Risk || q.Key == observe.TestRisk {
		if loss, shared := s.loss(); shared {
			return q.Name + " " + lossFormulas[loss]
		}
		return q.Name + " E ℓ(y, ŷ)"
	}
	for _, table := range meanTables {
		if typed := s.settings[table+"."+q.Key]; typed != "" && q.Kind == observe.OwnMean {
			return q.Name + " = E[" + typed + "]"
		}
	}
	return q.Name
}

// normIsFixed reports whether no run can change ‖w‖, whose law then says nothing.
func (s *subject) normIsFixed() bool {
	trained := s.settings["network.train"]
	return s.number("network.sphere") > 0 || trained != "" && !strings.Contains(trained, "w")
}

// distances drops what would mislead: those in a ‖w‖ that is fixed; the sliced W₂ where ‖w‖ is the only coordinate,
// since it then repeats that one's W₂; and floors where the limit is no law to draw from.
func (s *subject) distances(all []rates.Distance) []rates.Distance {
	several := slices.ContainsFunc(all, func(d rates.Distance) bool {
		return strings.HasPrefix(d.Key, "wasserstein2_") && d.Key != observe.NormW2
	})
	all = only(all, func(d rates.Distance) bool {
		ofNorm := d.Key == observe.NormW2 || d.Key == "wasserstein1_norm"
		misleads := ofNorm && s.normIsFixed() || d.Key == observe.SlicedW2 && !several
		return !misleads
	})
	for i := 0; s.ownFlow() && i < len(all); i++ {
		all[i].Floor = nil
	}
	return all
}

// subjectOf keeps what all the folders have in common.
func subjectOf(folders []Folder) *subject {
	subjects := each(folders, func(f Folder) *subject { return subjectOfOne(f.Results) })
	all := &subject{settings: maps.Clone(subjects[0].settings), changed: subjects[0].changed, flow: true}
	for _, s := range subjects {
		all.flow = all.flow && s.flow
		all.varied = append(all.varied, s.varied...)
		all.changed = only(all.changed, func(setting string) bool { return slices.Contains(s.changed, setting) })
		maps.DeleteFunc(all.settings, func(key, text string) bool { return text != s.settings[key] })
	}
	loss := func(s *subject) string { return cmp.Or(s.settings["network.loss"], "square") }
	if slices.ContainsFunc(subjects, func(s *subject) bool { return loss(s) != loss(subjects[0]) }) {
		all.varied = append(all.varied, "network.loss")
	}
	return all
}
