package secure

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/meanfield/meanfield/internal/cluster/wire"
)

// ErrNoToken means that an address is off loopback while there is no token.
var ErrNoToken = errors.New("off loopback, " + TokenVariable + " must be set to the same secret on the coordinator and its workers")

// A process answers pings however long it computes, but not when it is frozen or cut off.
const (
	serverPingAfter = time.Second
	clientPingAfter = 10 * time.Second // the least that gRPC allows
	pingTimeout     = 4 * time.Second
	connectTimeout  = 10 * time.Second
)

// Listen opens a port and returns a gRPC server for it that admits only holders of the token.
func Listen(address, token string, refused func(peer net.Addr)) (*grpc.Server, net.Listener, error) {
	local, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot listen on %q, which must be HOST:PORT: %w", address, err)
	}
	if token == "" && !local.IP.IsLoopback() {
		return nil, nil, fmt.Errorf("refusing to listen on %s: %w", address, ErrNoToken)
	}
	transport, err := New(token, refused)
	if err != nil {
		return nil, nil, err
	}
	listener, err := net.ListenTCP("tcp", local)
	if err != nil {
		return nil, nil, err
	}
	return grpc.NewServer(
		grpc.Creds(transport),
		grpc.ConnectionTimeout(connectTimeout),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: serverPingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.MaxRecvMsgSize(wire.MaxMessage),
		grpc.StaticStreamWindowSize(wire.FlowWindow),
		grpc.StaticConnWindowSize(wire.FlowWindow),
	), listener, nil
}

// Dialer makes connections to a server from Listen.
type Dialer struct {
	options []grpc.DialOption
}

// NewDialer returns a dialer that calls fatal with any failure that trying again cannot mend,
// since gRPC reports those only as text.
func NewDialer(address, token string, fatal func(error)) (*Dialer, error) {
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = net.LookupPort("tcp", port)
	}
	if err != nil || port == "" {
		return nil, fmt.Errorf("the address %q is not HOST:PORT", address)
	}
	transport, err := New(token, func(net.Addr) { fatal(fmt.Errorf("cannot join %s: %w", address, ErrToken)) })
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: pingTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		if token != "" || isLocal(resolved) {
			return nil
		}
		fatal(fmt.Errorf("refusing to connect to %s: %w", address, ErrNoToken))
		return ErrNoToken
	}}
	return &Dialer{options: []grpc.DialOption{
		// A dialer of our own also keeps gRPC from obeying proxy variables.
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return dialer.DialContext(ctx, "tcp", address)
		}),
		grpc.WithTransportCredentials(transport),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: clientPingAfter, Timeout: pingTimeout}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(wire.MaxMessage)),
		grpc.WithDisableRetry(),
		grpc.WithStaticStreamWindowSize(wire.FlowWindow),
		grpc.WithStaticConnWindowSize(wire.FlowWindow),
	}}, nil
}

// Dial returns a new connection. Its first call fails at once if nobody listens.
func (d *Dialer) Dial() (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///meanfield", d.options...)
}

// isLocal reports whether dialling the address stays on this machine, as it does with no host.
func isLocal(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	ip, err := netip.ParseAddr(host)
	return host == "" || err == nil && (ip.IsLoopback() || ip.IsUnspecified())
}
