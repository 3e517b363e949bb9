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

// refusal is why the coordinator has refused its input.
type refusal struct{ error }

// service is the pool as workers call it.
type service struct {
	pb.UnimplementedClusterServiceServer
	*Pool
}

func (s service) Join(hello *pb.JoinRequest, stream pb.ClusterService_JoinServer) error {
	if err := checkBuild(hello, version.String(), version.Revision()); err != nil {
		s.config.Log.Warn("refused a worker", zap.String("worker", hello.GetName()), zap.Error(err))
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	m := &member{tickets: make(chan uint64), shared: hello.GetShared(), Worker: fanout.Worker{
		Name:    hello.GetName(),
		Kernel:  hello.GetKernel(),
		Threads: max(int(hello.GetThreads()), 1),
		Memory:  min(hello.GetMemory(), mostMemory),
	}}
	m.present, m.leave = context.WithCancel(s.life)
	defer context.AfterFunc(stream.Context(), m.leave)()
	s.admit(m)
	defer s.evict(m)
	for ticket := uint64(0); ; {
		if err := stream.Send(&pb.JoinResponse{Ticket: ticket}); err != nil {
			return err
		}
		select {
		case ticket = <-m.tickets:
		case <-m.present.Done():
			return s.parting()
		}
	}
}

// parting is the status with which a worker's Join call ends.
func (s service) parting() error {
	cause := context.Cause(s.life)
	switch {
	case errors.Is(cause, errFinished):
		s.dismissed.Add(1)
		return nil
	case errors.As(cause, new(refusal)):
		s.dismissed.Add(1)
		return status.Errorf(codes.InvalidArgument, "%.*s", wire.MessageLength, cause)
	case cause != nil:
		return status.Error(codes.Unavailable, "the coordinator has stopped")
	}
	return status.Error(codes.Unavailable, "the coordinator has dropped this worker")
}

// checkBuild refuses another protocol or another version.
func checkBuild(hello *pb.JoinRequest, ownVersion, ownRevision string) error {
	sameCommit := ownRevision != "" && hello.GetRevision() == ownRevision
	if hello.GetProtocol() == wire.Protocol() && (sameCommit || version.Agree(hello.GetVersion(), ownVersion)) {
		return nil
	}
	return fmt.Errorf("the versions differ: the worker is %s (protocol %s) and the coordinator is %s (protocol %s); "+
		"install the same on both", hello.GetVersion(), hello.GetProtocol(), ownVersion, wire.Protocol())
}

func (s service) Pulse(beats pb.ClusterService_PulseServer) error {
	wire.Pulse(s.life, beats)
	return nil
}

func (s service) Hold(stream pb.ClusterService_HoldServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	held := s.redeem(first.GetTicket())
	if held == nil {
		return status.Error(codes.NotFound, "no such ticket")
	}
	held.call = stream
	close(held.ready)
	<-held.life.Done() // returning is what interrupts the engine's Send and Recv
	return nil
}

// fewLines lets a few equal lines through each minute.
func fewLines(core zapcore.Core) zapcore.Core {
	return zapcore.NewSamplerWithOptions(core, time.Minute, 10, 0)
}
