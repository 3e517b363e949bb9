package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/migrate"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/study"
)

// Setting overrides one key of an experiment. Its value is as --set takes it.
type Setting struct{ Key, Value string }

func (s Setting) String() string { return s.Key + "=" + s.Value }

func number(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }

func (s size) settings() []Setting {
	return []Setting{{rates.ParticlesKey, strconv.Itoa(s.n)}, {rates.EpsilonKey, number(s.epsilon)}}
}

// chooseSettings finds what else must be set, for a new N and ε to give the run that the plan is for. It reads the
// experiment under those settings, so that they are known to be accepted.
func (a *Advice) chooseSettings() (err error) {
	a.Settings, err = a.sweptSettings()
	if err != nil {
		return err
	}
	if a.endsByStep() {
		a.Settings = append(a.Settings, Setting{"sgd.time", number(a.end())})
	}
	probe, err := a.parse(a.size, a.defaultTimes()...)
	if err != nil {
		return err
	}
	run := probe.Runs[0]
	if err := a.checkSameLimit(run); err != nil {
		return err
	}
	unplanned := func(t float64) bool {
		_, found := at(a.finest, t)
		return !found
	}
	if times := run.Times(); slices.ContainsFunc(times[:len(times)-1], unplanned) {
		a.Settings = append(a.Settings, a.plannedTimes())
	}
	// A trial's limit is solved only to a share of its scatter, and may be coarser than the plan counts on.
	asCoarse := a.finest[0].Limit.Trial && a.size.n >= a.run().N
	if probe.Plan.Kind == store.KindRun && study.SmallEnoughForTrial(run) && !asCoarse {
		a.Settings = append(a.Settings, Setting{"limit.trial", "false"})
	}
	a.Experiment, err = a.parse(a.size)
	a.Settings = append(a.Settings, a.size.settings()...)
	return err
}

// parse reads the folder's experiment under the settings so far, at a size and with some more.
func (a *Advice) parse(s size, more ...Setting) (*experiment.Experiment, error) {
	var overrides []string
	for _, setting := range slices.Concat(a.Settings, more, s.settings()) {
		overrides = append(overrides, setting.String())
	}
	e, err := migrate.ParseStored(a.stored, overrides...)
	if err != nil {
		return nil, fmt.Errorf("the run to advise, with N = %d and ε = %g, is refused: %w", s.n, s.epsilon, err)
	}
	return e, nil
}

// sweptSettings fixes each swept key but N, ε and the seeds at its value in the chosen runs.
func (a *Advice) sweptSettings() (settings []Setting, err error) {
	var whole *experiment.Experiment
	for k, axis := range a.stored.Axes {
		if rates.IsSeed(axis.Key) || rates.IsRateKey(axis.Key) || axis.Key == "sgd.steps" {
			continue
		}
		if whole == nil { // it has the paths of swept files in full, which hold wherever the flags are used
			whole, err = migrate.ParseStored(a.stored)
			if err != nil {
				return nil, err
			}
		}
		if !slices.EqualFunc(whole.Plan.Axes, a.stored.Axes, sameShape) {
			return nil, fmt.Errorf("%s does not hold the runs of its %s", a.Dir, store.ExperimentName)
		}
		value := whole.Plan.Axes[k].Values[slices.Index(axis.Values, a.run().Values[k])]
		settings = append(settings, Setting{axis.Key, value.Text})
	}
	return settings, nil
}

func sameShape(a, b store.Axis) bool { return a.Key == b.Key && len(a.Values) == len(b.Values) }

// endsByStep reports whether the experiment counts its steps, so that another ε would move its end.
func (a *Advice) endsByStep() bool {
	return slices.ContainsFunc(experiment.Changed(a.stored.Experiment), func(s store.Shown) bool {
		return s.Key == "sgd.steps"
	}) || slices.ContainsFunc(a.stored.Axes, func(axis store.Axis) bool { return axis.Key == "sgd.steps" })
}

// defaultTimes leaves the times to the program if the user's file does. The folder's file has them filled in.
func (a *Advice) defaultTimes() []Setting {
	i := slices.Index(a.stored.Keys, a.run().Key)
	if a.stored.Setups == nil || a.stored.Setups[i].Derived.Spacing == "" {
		return nil
	}
	return []Setting{{"observe.spacing", a.stored.Setups[i].Derived.Spacing}}
}

// plannedTimes leaves out the end, which is always observed, and which another step may round to an earlier time.
func (a *Advice) plannedTimes() Setting {
	var times []string
	for _, s := range a.finest[:len(a.finest)-1] {
		times = append(times, number(s.T))
	}
	return Setting{"observe.times", "[" + strings.Join(times, ",") + "]"}
}

// checkSameLimit refuses an experiment that changes with N in more than its width and its step.
func (a *Advice) checkSameLimit(run *experiment.Run) error {
	if a.fixesWidth() {
		return nil
	}
	other := size{a.run().N, a.size.epsilon}
	if other.n == a.size.n {
		other.n *= 2
	}
	e, err := a.parse(other)
	if err != nil {
		return err
	}
	ours, theirs := run.Setup.Settings.Model, e.Runs[0].Setup.Settings.Model
	theirs.N, theirs.Every = ours.N, ours.Every
	if !reflect.DeepEqual(ours, theirs) || run.Model.Steps != e.Runs[0].Model.Steps {
		const problem = "the experiment in %s has a formula in N for a key other than sgd.epsilon, so what was " +
			"measured does not hold at another width; run it with a number in that formula's place"
		return fmt.Errorf(problem, a.Dir)
	}
	return nil
}
