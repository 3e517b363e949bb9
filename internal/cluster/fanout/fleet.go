// Package fanout is the coordinator's side of the protocol: one particles.Engine made of shards on
// workers that come and go.
//
// It has no clock and does no I/O of its own. Workers, streams and files come from a [Fleet], and
// durations from the workers' replies, so tests can replay any schedule of faults.
package fanout

import (
	"context"
	"io"

	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// Worker is a worker process, from when it joins the cluster until it leaves. One that comes back has a new ID.
type Worker struct {
	ID      uint64
	Name    string
	Kernel  string
	Threads int
	Memory  int64 // its part, where workers share a machine
}

// Fleet is the world as an Engine sees it.
type Fleet interface {
	// Workers lists those present, oldest first. A worker whose stream has failed is not among them.
	Workers() []Worker
	// Await returns the workers as soon as they are enough.
	Await(ctx context.Context, enough func([]Worker) bool) ([]Worker, error)
	// Connect opens a stream for a shard of so many particles. It fails if the worker is lost.
	Connect(ctx context.Context, to Worker, particles int) (Stream, error)
	// Suspend leaves out a worker that has failed, for a while at least.
	Suspend(w Worker, cause error)
	// Scratch returns an empty file that disappears when it is closed.
	Scratch() (File, error)
}

// Stream is a conversation with one shard. Any error means that the shard is gone.
type Stream interface {
	Send(*pb.Order) error
	Recv() (*pb.Reply, error)
	// Close frees the shard and interrupts Send and Recv. Any goroutine may call it, any number of times.
	Close()
}

// File holds a copy of the particles.
type File interface {
	io.WriteCloser
	io.ReaderAt
}
