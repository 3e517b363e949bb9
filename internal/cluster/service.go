package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/meanfield/meanfield/internal/cluster/fanout"
	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/version"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// mostMemory keeps totals over workers from overflowing.
const mostMemory = 1 << 48

var errFinished = errors.New("the coordinator has finished")

// service is the pool as workers call it.
type service struct {
	pb.UnimplementedClusterServiceServer
	*Pool
}

func (s service) Join(hello *pb.JoinRequest, stream pb.ClusterService_JoinServer) error {
	if err := checkBuild(hello, version.String()); err != nil {
		s.config.Log.Warn("refused a worker", zap.String("worker", hello.GetName()), zap.Error(err))
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	m := &member{tickets: make(chan uint64), Worker: fanout.Worker{
		Name: hello.GetName(), Kernel: hello.GetKernel(), Threads: max(int(hello.GetThreads()), 1),
		Memory: min(hello.GetMemory(), mostMemory),
	}}
	m.stay, m.leave = context.WithCancel(s.life)
	defer context.AfterFunc(stream.Context(), m.leave)()
	s.admit(m)
	defer s.evict(m)
	for ticket := uint64(0); ; {
		if err := stream.Send(&pb.JoinResponse{Ticket: ticket}); err != nil {
			return err
		}
		select {
		case ticket = <-m.tickets:
		case <-m.stay.Done():
			if errors.Is(context.Cause(s.life), errFinished) {
				return nil
			}
			return status.Error(codes.Unavailable, "the coordinator has dropped this worker")
		}
	}
}

// checkBuild refuses another protocol or another version. A build with no version stamped, as from
// go run, is held to the protocol alone.
func checkBuild(hello *pb.JoinRequest, own string) error {
	const unstamped = "(devel)"
	theirs := hello.GetVersion()
	if hello.GetProtocol() == wire.Protocol() && (theirs == own || theirs == unstamped || own == unstamped) {
		return nil
	}
	return fmt.Errorf("the versions differ: the worker is %s (protocol %s) and the coordinator is %s (protocol %s); install the same on both",
		theirs, hello.GetProtocol(), own, wire.Protocol())
}

func (s service) Hold(stream pb.ClusterService_HoldServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	l := s.redeem(first.GetTicket())
	if l == nil {
		return status.Error(codes.NotFound, "no such ticket")
	}
	l.stream = stream
	close(l.ready)
	<-l.life.Done() // returning is what interrupts the engine's Send and Recv
	return nil
}

// fewLines lets a few equal lines through each minute.
func fewLines(core zapcore.Core) zapcore.Core {
	return zapcore.NewSamplerWithOptions(core, time.Minute, 10, 0)
}
