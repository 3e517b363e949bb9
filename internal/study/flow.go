package study

import (
	"context"

	"github.com/meanfield/meanfield/pkg/particles"
)

// openSession holds the run's particles.
func (r *runner) openSession(ctx context.Context, start particles.Start, p particles.Progress) (Session, error) {
	return r.Backend.Open(ctx, &r.Model, start, p, r.whole)
}
