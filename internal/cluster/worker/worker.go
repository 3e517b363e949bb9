// Package worker joins a coordinator and holds shards for it.
package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/meanfield/meanfield/internal/cluster/secure"
	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/version"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// firstPause before joining again is short, since a connection that has just dropped is most often back at once.
const firstPause = 20 * time.Millisecond

var errFinished = errors.New("the coordinator has finished")

// ErrBadInput means that the coordinator has exited because of its experiment or flags.
var ErrBadInput = errors.New("the coordinator has refused its input")

// Config describes a worker.
type Config struct {
	Coordinator string // HOST:PORT
	Token       string
	Name        string
	Device      Device
	GiveUp      time.Duration // how long to go without a coordinator; 0 is for ever
	Log         *zap.Logger
}

// Worker serves one coordinator after another, until one of them finishes.
type Worker struct {
	config Config
	host   *Host
	dialer *secure.Dialer
	health *health.Server
	doomed context.Context // ends when the worker has no more reason to go on
	doom   context.CancelCauseFunc
}

// New checks the configuration.
func New(config Config) (*Worker, error) {
	w := &Worker{config: config, host: NewHost(config.Device), health: health.NewServer()}
	w.doomed, w.doom = context.WithCancelCause(context.Background())
	w.health.SetServingStatus("", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	var err error
	w.dialer, err = secure.NewDialer(config.Coordinator, config.Token, w.doom)
	return w, err
}

// Run returns nil when the coordinator has finished. It outlasts a coordinator that is not there
// yet, fails or is cut off, but not one that refuses this worker or its own input.
func (w *Worker) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { w.doom(context.Cause(ctx)) })()
	go w.keepJoining() // not waited for, since a shard may be stuck
	<-w.doomed.Done()
	if err := context.Cause(w.doomed); !errors.Is(err, errFinished) {
		return err
	}
	w.config.Log.Info(errFinished.Error())
	return nil
}

func (w *Worker) keepJoining() {
	alone, pause := time.Now(), firstPause
	for w.doomed.Err() == nil {
		var shards sync.WaitGroup
		joined, err := w.attend(&shards)
		if joined {
			alone, pause = time.Now(), firstPause
		}
		because := status.Convert(err).Message()
		switch code := status.Code(err); {
		case errors.Is(err, io.EOF):
			w.doom(errFinished)
		case errors.Is(err, secure.ErrShortToken):
			w.doom(err)
		case code == codes.InvalidArgument:
			w.doom(fmt.Errorf("%w: %s", ErrBadInput, because))
		case code == codes.FailedPrecondition || code == codes.Unimplemented:
			w.doom(fmt.Errorf("%s refused this worker: %s", w.config.Coordinator, because))
		case pause == firstPause && w.doomed.Err() == nil:
			w.config.Log.Info("waiting for the coordinator",
				zap.String("address", w.config.Coordinator), zap.String("because", because))
		}
		if limit := w.config.GiveUp; limit > 0 && time.Since(alone) > limit {
			w.doom(fmt.Errorf("no coordinator at %s for %s: %s", w.config.Coordinator, limit, because))
		}
		shards.Wait()
		time.Sleep(pause/2 + rand.N(pause/2))
		pause = min(2*pause, wire.RedialEvery)
	}
}

// attend joins once, and holds the shards that the coordinator asks for until the connection ends.
// Its error is io.EOF if the coordinator has finished.
func (w *Worker) attend(shards *sync.WaitGroup) (joined bool, err error) {
	ctx, leave := context.WithCancel(w.doomed)
	defer leave()
	conn, err := w.dialer.Dial(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	client := pb.NewClusterServiceClient(conn)
	tickets, err := client.Join(ctx, w.hello())
	if err != nil {
		return false, err
	}
	if _, err := tickets.Recv(); err != nil { // the welcome
		return false, err
	}
	w.health.SetServingStatus("", grpc_health_v1.HealthCheckResponse_SERVING)
	defer w.health.SetServingStatus("", grpc_health_v1.HealthCheckResponse_NOT_SERVING)
	w.config.Log.Info("joined", zap.String("coordinator", w.config.Coordinator),
		zap.Int("threads", w.config.Device.Threads), zap.String("kernel", w.config.Device.Kernel))
	if beats, err := client.Pulse(ctx); err == nil { // if not, the tickets say why
		go wire.Pulse(ctx, beats)
	}
	for {
		response, err := tickets.Recv()
		if err != nil {
			return true, err
		}
		shards.Go(func() { w.hold(ctx, conn, response.GetTicket(), leave) })
	}
}

func (w *Worker) hello() *pb.JoinRequest {
	device := w.config.Device
	return &pb.JoinRequest{
		Version:  version.String(),
		Revision: version.Revision(),
		Protocol: wire.Protocol(),
		Name:     w.config.Name,
		Kernel:   device.Kernel,
		Threads:  int32(device.Threads),
		Memory:   device.Memory,
		Shared:   device.Shared,
	}
}

func (w *Worker) hold(ctx context.Context, conn *secure.Conn, ticket uint64, leave func()) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := pb.NewClusterServiceClient(conn).Hold(ctx)
	if err != nil || stream.Send(&pb.Reply{Ticket: ticket}) != nil {
		return
	}
	stuck := func() {
		w.config.Log.Error("a shard is stuck: leaving the cluster until it returns")
		leave()
	}
	if err := w.host.Hold(ctx, &eagerStream{Stream: stream, socket: conn.Socket}, stuck); err != nil {
		w.doom(err)
	}
}
