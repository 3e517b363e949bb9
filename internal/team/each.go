package team

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Each calls work(0) … work(n−1) on all cores, and returns the first error. Once the context has ended it starts no
// more calls. It starts a goroutine for each call, so it suits items that take far longer than those of a Team.
func Each(ctx context.Context, n int, work func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < n && ctx.Err() == nil; i++ {
		group.Go(func() error { return work(i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
