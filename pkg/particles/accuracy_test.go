package particles_test

import (
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

func with(o particles.Options) enginetest.Opener {
	return func(m *model.Model, span model.Span, start particles.Start) (particles.Engine, error) {
		return particles.NewShard(m, span, start, o)
	}
}

var best = with(particles.Options{})

func tiers() map[string]enginetest.Opener {
	all := map[string]enginetest.Opener{}
	for _, tier := range particles.Kernels() {
		all[tier] = with(particles.Options{Kernel: tier})
	}
	return all
}

func onEveryTier(t *testing.T, check func(enginetest.Opener, *testing.T)) {
	for tier, open := range tiers() {
		t.Run(tier, func(t *testing.T) { check(open, t) })
	}
}

func TestParticlesMatchPlainLoop(t *testing.T) {
	enginetest.CheckAccuracy(t, particles.Cluster, tiers())
}

func TestEverySettingWorksWithEveryOther(t *testing.T) {
	enginetest.CheckSettings(t, particles.Cluster, tiers())
}

func TestALargeRunMatchesPlainLoop(t *testing.T) { best.CheckLarge(t, particles.Embedded) }

func TestTinyStepsAreNotRoundedAway(t *testing.T) { onEveryTier(t, enginetest.Opener.CheckTinySteps) }
