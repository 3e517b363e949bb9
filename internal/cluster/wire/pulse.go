package wire

import (
	"context"
	"time"

	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// beatEvery is several times shorter than the silence after which either end hangs up.
const beatEvery = time.Second

// Beats is either end of a Pulse call.
type Beats interface {
	Send(*pb.Beat) error
	Recv() (*pb.Beat, error)
}

// Pulse shows the other end that this one lives, until the context or the call ends. Nothing here
// listens for the beats: gRPC counts whatever arrives as the answer to its pings.
func Pulse(ctx context.Context, beats Beats) {
	go func() {
		for {
			if _, err := beats.Recv(); err != nil {
				return
			}
		}
	}()
	ticks := time.Tick(beatEvery)
	for beats.Send(&pb.Beat{}) == nil {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}
