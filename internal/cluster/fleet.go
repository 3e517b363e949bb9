package cluster

import (
	"context"
	"errors"
	"os"

	"github.com/meanfield/meanfield/internal/cluster/fanout"
)

// fleet is the pool as a sharded engine sees it.
type fleet struct{ *Pool }

func (f fleet) Workers() []fanout.Worker {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.available()
}

func (f fleet) Await(ctx context.Context, enough func([]fanout.Worker) bool) (workers []fanout.Worker, err error) {
	err = f.until(ctx, func() bool {
		workers = f.available()
		if enough(workers) {
			return true
		}
		f.sayWaiting()
		return false
	})
	return workers, err
}

// sayWaiting logs once, however many engines wait.
func (f fleet) sayWaiting() {
	if f.warned == f.changed || f.life.Err() != nil {
		return
	}
	f.warned = f.changed
	if len(f.available()) == 0 {
		f.config.Log.Warn("no workers are left: waiting for one to join")
	} else {
		f.config.Log.Warn("the workers have too little memory for the particles: waiting for more to join")
	}
}

func (f fleet) Connect(ctx context.Context, to fanout.Worker, particles int) (fanout.Stream, error) {
	return f.connect(ctx, to, particles, 0)
}

func (f fleet) Suspend(w fanout.Worker, cause error) { f.suspend(w, cause) }

func (f fleet) Scratch() (fanout.File, error) {
	file, err := os.CreateTemp(f.config.Scratch, ".particles-*")
	if err != nil {
		return nil, err
	}
	// Unlinked now, the file is gone however the process ends. Windows refuses while it is open.
	if os.Remove(file.Name()) == nil {
		return file, nil
	}
	return removedOnClose{file}, nil
}

type removedOnClose struct{ *os.File }

func (f removedOnClose) Close() error { return errors.Join(f.File.Close(), os.Remove(f.Name())) }

// oneThread is the pool as a serial run sees it: one thread of one worker.
type oneThread struct{ fleet }

// Await books a thread on the least busy worker, so that runs opened at once spread out.
func (s oneThread) Await(ctx context.Context, enough func([]fanout.Worker) bool) ([]fanout.Worker, error) {
	var best *member
	var booked fanout.Worker
	err := s.until(ctx, func() bool {
		for _, w := range s.available() {
			m := s.member(w.ID)
			lessBusy := best == nil || (m.runs+1)*best.Threads < (best.runs+1)*m.Threads
			if lessBusy && enough([]fanout.Worker{w}) {
				best, booked = m, w
			}
		}
		if best == nil {
			s.sayWaiting()
			return false
		}
		best.runs++
		return true
	})
	if err != nil {
		return nil, err
	}
	return []fanout.Worker{booked}, nil
}

// Connect takes the thread that Await booked.
func (s oneThread) Connect(ctx context.Context, to fanout.Worker, particles int) (fanout.Stream, error) {
	return s.connect(ctx, to, particles, 1)
}
