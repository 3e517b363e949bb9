package study

import (
	"regexp"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
)

func TestOnlyASmallSingleRunIsATrial(t *testing.T) {
	const usual = "limit.trial=true"
	for _, c := range []struct {
		kind      store.Kind
		overrides []string
		want      float64
	}{
		{store.KindRun, []string{usual, "network.particles=100"}, 0.1},
		{store.KindRun, []string{usual, "network.particles=1"}, 0.15},
		{store.KindRun, []string{usual, "network.particles=1e5"}, 0},
		{store.KindRun, []string{"limit.tolerance=1e-6"}, 0},
		{store.KindLimit, []string{usual}, 0},
		{store.KindSweep, []string{usual}, 0},
	} {
		if got := limitOptions(c.kind, load(t, c.overrides...).Runs[0]).Resolution; got != c.want {
			t.Errorf("a %s with %v has the resolution %g, want %g", c.kind, c.overrides, got, c.want)
		}
	}
}

func TestTheCouplingIsOnTheTracersThatAreAffordable(t *testing.T) {
	last := func(effort string) *store.Coupling {
		observations := finish(t, t.TempDir(), "limit.effort="+effort).Runs[0].Observations
		return observations[len(observations)-1].Comparison.Coupling
	}
	// Under a linear unit, all particles lie equally far from their tracers.
	all, few := last("0.1"), last("1e-9")
	if all.Particles != 50 || few.Particles != 32 || few.Mean < 0.99*all.Mean || few.Mean > 1.01*all.Mean {
		t.Errorf("the couplings are %+v and %+v", all, few)
	}
}

func TestTermsArePlannedAndLimited(t *testing.T) {
	of := func(overrides ...string) *experiment.Experiment {
		return load(t, append(overrides, "network.activation=relu", "data.dim=16", "limit.effort=1")...)
	}
	plan := func(e *experiment.Experiment) string {
		var text strings.Builder
		check(t, WritePlan(&text, e, Options{Backend: &spy{}, Threads: 1}))
		return text.String()
	}
	minutes := regexp.MustCompile(`about \d+m\d+s on`)
	if with, without := plan(of("network.particles=4000", "observe.terms=true")), plan(of("network.particles=4000")); !minutes.MatchString(with) || minutes.MatchString(without) {
		t.Errorf("with terms the plan is\n%swithout them\n%s", with, without)
	}
	_, err := CheckCost(of("network.particles=1e5", "observe.terms=true"), Options{Backend: Embedded{}, Threads: 1}, 1<<40)
	if err == nil || !strings.Contains(err.Error(), "observe.terms: would take about") {
		t.Errorf("got %v", err)
	}
}
