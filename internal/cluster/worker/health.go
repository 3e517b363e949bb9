package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/meanfield/meanfield/internal/cluster/secure"
)

// probeTimeout is half of what the deployments allow a probe.
const probeTimeout = 5 * time.Second

// ServeHealth answers probes on the address until Run returns. A worker is healthy while it
// belongs to a cluster.
func (w *Worker) ServeHealth(address string) error {
	server, listener, err := secure.Listen(address, w.config.Token, func(net.Addr) {})
	if err != nil {
		return err
	}
	grpc_health_v1.RegisterHealthServer(server, w.health)
	context.AfterFunc(w.doomed, server.Stop)
	go func() { w.doom(server.Serve(listener)) }()
	return nil
}

// Probe reports why the coordinator or worker at the address is not healthy.
func Probe(ctx context.Context, address, token string) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	dialer, err := secure.NewDialer(address, token, fail)
	if err != nil {
		return err
	}
	conn, err := dialer.Dial(ctx)
	if err != nil {
		return fmt.Errorf("%s does not answer: %w", address, err)
	}
	defer conn.Close()
	brief, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	answer, err := grpc_health_v1.NewHealthClient(conn).Check(brief, &grpc_health_v1.HealthCheckRequest{})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("%s does not answer: %s", address, status.Convert(err).Message())
	case answer.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING:
		return errors.New("the worker has no coordinator")
	}
	return nil
}
