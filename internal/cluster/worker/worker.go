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

const firstPause = 20 * time.Millisecond

var errFinished = errors.New("the coordinator has finished")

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
// yet, dies or is cut off, but not one that refuses this worker.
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
		joined, err := w.attend()
		if joined {
			alone, pause = time.Now(), firstPause
		}
		if pause == firstPause && w.doomed.Err() == nil {
			w.config.Log.Info("waiting for the coordinator", zap.String("address", w.config.Coordinator),
				zap.String("because", status.Convert(err).Message()))
		}
		if limit := w.config.GiveUp; limit > 0 && time.Since(alone) > limit {
			w.doom(fmt.Errorf("no coordinator at %s for %s: %s", w.config.Coordinator, limit, status.Convert(err).Message()))
		}
		time.Sleep(pause/2 + rand.N(pause/2))
		pause = min(2*pause, wire.RedialEvery)
	}
}

// attend joins once, and holds the shards that the coordinator asks for until the link ends.
func (w *Worker) attend() (joined bool, err error) {
	var shards sync.WaitGroup
	defer shards.Wait()
	conn, err := w.dialer.Dial()
	if err != nil {
		return false, err
	}
	defer conn.Close()
	ctx, leave := context.WithCancel(w.doomed)
	defer leave()
	defer w.health.SetServingStatus("", grpc_health_v1.HealthCheckResponse_NOT_SERVING)

	client, device := pb.NewClusterServiceClient(conn), w.config.Device
	tickets, err := client.Join(ctx, &pb.JoinRequest{
		Version: version.String(), Protocol: wire.Protocol(),
		Name: w.config.Name, Kernel: device.Kernel, Threads: int32(device.Threads), Memory: device.Memory,
	})
	for err == nil {
		var response *pb.JoinResponse
		if response, err = tickets.Recv(); err == nil && joined {
			shards.Go(func() { w.hold(ctx, client, response.GetTicket(), leave) })
		} else if err == nil {
			joined = true
			w.health.SetServingStatus("", grpc_health_v1.HealthCheckResponse_SERVING)
			w.config.Log.Info("joined", zap.String("coordinator", w.config.Coordinator),
				zap.Int("threads", device.Threads), zap.String("kernel", device.Kernel))
		}
	}
	switch code := status.Code(err); {
	case errors.Is(err, io.EOF):
		w.doom(errFinished)
	case code == codes.FailedPrecondition || code == codes.Unimplemented:
		w.doom(fmt.Errorf("%s refused this worker: %s", w.config.Coordinator, status.Convert(err).Message()))
	}
	return joined, err
}

func (w *Worker) hold(ctx context.Context, client pb.ClusterServiceClient, ticket uint64, leave func()) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.Hold(ctx)
	if err == nil && stream.Send(&pb.Reply{Ticket: ticket}) == nil {
		w.host.Hold(ctx, stream, func() {
			w.config.Log.Error("a shard is stuck: leaving the cluster until it returns")
			leave()
		})
	}
}
