package study

import (
	"context"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/examples"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// stretched trains with longer steps than the experiment asks for, as a faulty engine might.
type stretched struct {
	Backend
	factor float64
}

func (s stretched) Open(
	ctx context.Context, m *model.Model, start particles.Start, p particles.Progress, serial bool,
) (Session, error) {
	faulty := *m
	faulty.Rates = model.Rates{A: s.factor, B: s.factor, W: s.factor}
	return s.Backend.Open(ctx, &faulty, start, p, serial)
}

func TestTheVerdictCatchesAStepThatIsTooLong(t *testing.T) {
	for factor, want := range map[float64]string{1: "risk is as theory expects", 1.2: "risk is beyond first order"} {
		text, err := examples.File("quadratic")
		check(t, err)
		e, err := experiment.Parse("quadratic.toml", text, []string{"observe.tracers=0"})
		check(t, err)
		options := optionsFor(t, &spy{})
		options.Backend = stretched{options.Backend, factor}
		s, err := Open(e, t.TempDir(), options)
		check(t, err)
		lines, err := s.Run(t.Context())
		s.Close()
		check(t, err)
		if answer := strings.Join(lines, " "); !strings.Contains(answer, want) {
			t.Errorf("with steps %v times as long, %q is missing from %q", factor, want, answer)
		}
	}
}
