package secure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/keepalive"

	"github.com/meanfield/meanfield/internal/cluster/wire"
)

// A process answers pings however long it computes, but not when it is frozen or cut off.
const (
	serverPingAfter  = time.Second
	clientPingAfter  = 10 * time.Second // the least that gRPC allows
	pingTimeout      = 4 * time.Second  // outlasts several lost packets in a row
	dialTimeout      = 4 * time.Second  // for each address, and so short that a mended network is soon found
	handshakeTimeout = 10 * time.Second
)

// Listen opens a port and returns a gRPC server for it that admits only holders of the token.
func Listen(address, token string, refused func(peer net.Addr)) (*grpc.Server, net.Listener, error) {
	local, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot listen on %q, which must be HOST:PORT: %w", address, err)
	}
	if err := checkLength(token, local.AddrPort().Addr()); err != nil {
		return nil, nil, fmt.Errorf("refusing to listen on %s: %w", address, err)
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
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: serverPingAfter, Timeout: pingTimeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		grpc.MaxRecvMsgSize(wire.MaxMessage),
		grpc.StaticStreamWindowSize(wire.FlowWindow),
		grpc.StaticConnWindowSize(wire.FlowWindow),
	), socketListener{listener}, nil
}

// Dialer makes connections to a server from Listen.
type Dialer struct {
	host      string
	port      uint16
	token     string
	transport *Credentials
	lookUp    func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// NewDialer returns a dialer that calls refused if the server's token differs, since gRPC reports
// that only as text.
func NewDialer(address, token string, refused func(error)) (*Dialer, error) {
	host, service, splitErr := net.SplitHostPort(address)
	port, portErr := net.LookupPort("tcp", service)
	if splitErr != nil || portErr != nil || port == 0 {
		return nil, fmt.Errorf("the address %q is not HOST:PORT", address)
	}
	if ip := net.ParseIP(host); host == "" || ip.IsUnspecified() {
		host = "localhost" // as the system takes it
	}
	transport, err := New(token, func(net.Addr) { refused(fmt.Errorf("cannot join %s: %w", address, ErrToken)) })
	if err != nil {
		return nil, err
	}
	lookUp := net.DefaultResolver.LookupNetIP
	return &Dialer{host: host, port: uint16(port), token: token, transport: transport, lookUp: lookUp}, nil
}

// Conn is a connection to a server from Listen.
type Conn struct {
	*grpc.ClientConn
	Socket *Socket
}

// Dial returns a new connection, which lasts until the context ends at most, and never reconnects.
func (d *Dialer) Dial(ctx context.Context) (*Conn, error) {
	socket, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { socket.Close() })
	var taken atomic.Bool
	client, err := grpc.NewClient("passthrough:///meanfield",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if taken.Swap(true) {
				return nil, net.ErrClosed
			}
			return socket, nil
		}),
		grpc.WithTransportCredentials(d.transport),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: clientPingAfter, Timeout: pingTimeout}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(wire.MaxMessage)),
		grpc.WithDisableRetry(),
		grpc.WithStaticStreamWindowSize(wire.FlowWindow),
		grpc.WithStaticConnWindowSize(wire.FlowWindow),
	)
	return &Conn{ClientConn: client, Socket: socket}, err
}

// connect gives the name server as long as the system's own settings do, and then tries each address.
func (d *Dialer) connect(ctx context.Context) (*Socket, error) {
	addresses, err := d.lookUp(ctx, "ip", d.host)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: dialTimeout}
	var first error
	for _, address := range addresses {
		if err := checkLength(d.token, address); err != nil {
			return nil, fmt.Errorf("refusing to connect to %s: %w", d.host, err)
		}
		conn, err := dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(address, d.port).String())
		if err == nil {
			return newSocket(conn), nil
		}
		first = cmp.Or(first, err)
	}
	return nil, cmp.Or(first, errors.New(d.host+" has no address"))
}
