package secure

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func holding(token string) *Credentials { return must(New(token, func(net.Addr) {})) }

// sockets returns the two ends of a loopback connection.
func sockets(t *testing.T) (near, far net.Conn) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	near, far = must(net.Dial("tcp", listener.Addr().String())), must(listener.Accept())
	t.Cleanup(func() { near.Close(); far.Close() })
	return near, far
}

func handshake(t *testing.T, client, server *Credentials, near, far net.Conn) (clientErr, serverErr error) {
	served := make(chan error)
	go func() {
		_, _, err := server.ServerHandshake(far)
		served <- err
	}()
	_, _, clientErr = client.ClientHandshake(t.Context(), "meanfield", near)
	return clientErr, <-served
}

func TestOnlyEqualTokensConnect(t *testing.T) {
	tokens := []string{"", "one", "another"}
	for _, client := range tokens {
		for _, server := range tokens {
			var want error
			if client != server {
				want = ErrToken
			}
			near, far := sockets(t)
			clientErr, serverErr := handshake(t, holding(client), holding(server), near, far)
			if !errors.Is(clientErr, want) || !errors.Is(serverErr, want) {
				t.Errorf("%q to %q: the client got %v and the server %v", client, server, clientErr, serverErr)
			}
		}
	}
}

func TestProofsDoNotCarryOverToAnotherSession(t *testing.T) {
	client, fromClient := sockets(t)
	toServer, server := sockets(t)
	go func() {
		plain := holding("").TransportCredentials
		left, _, err := plain.ServerHandshake(fromClient)
		right, _, err2 := plain.ClientHandshake(t.Context(), "meanfield", toServer)
		if err == nil && err2 == nil {
			go func() { _, _ = io.Copy(left, right) }()
			_, _ = io.Copy(right, left)
		}
	}()
	clientErr, serverErr := handshake(t, holding("secret"), holding("secret"), client, server)
	if !errors.Is(clientErr, ErrToken) || !errors.Is(serverErr, ErrToken) {
		t.Errorf("through a relay the client got %v and the server %v", clientErr, serverErr)
	}
}

func TestAnEchoIsNoProof(t *testing.T) {
	near, far := sockets(t)
	go func() {
		if conn, _, err := holding("").TransportCredentials.ServerHandshake(far); err == nil {
			_, _ = io.Copy(conn, conn)
		}
	}()
	if _, _, err := holding("secret").ClientHandshake(t.Context(), "meanfield", near); !errors.Is(err, ErrToken) {
		t.Errorf("the client got %v", err)
	}
}

func TestAStrangerLearnsNothing(t *testing.T) {
	near, far := sockets(t)
	go func() { _, _, _ = holding("secret").ServerHandshake(far) }()
	conn := tls.Client(near, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}})
	must(conn.Write(make([]byte, 32)))
	answer := must(io.ReadAll(conn))
	if !bytes.Equal(answer, make([]byte, 32)) || conn.ConnectionState().Version != tls.VersionTLS13 {
		t.Errorf("the answer was %x, over TLS version %x", answer, conn.ConnectionState().Version)
	}
}

func TestOffLoopbackATokenMustBeLong(t *testing.T) {
	short := strings.Repeat("é", leastTokenLength-1)
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, _, err := Listen(address, short, nil); !errors.Is(err, ErrShortToken) {
			t.Errorf("listening on %s gave %v", address, err)
		}
	}
	for address, loopback := range map[string]bool{
		"127.0.0.2": true, "::1": true, "::ffff:127.0.0.1": true, "192.0.2.1": false, "2001:db8::1": false,
	} {
		ip := netip.MustParseAddr(address)
		if (checkLength(short, ip) == nil) != loopback || checkLength(short+"a", ip) != nil {
			t.Errorf("%s is taken for loopback: %v", address, !loopback)
		}
	}
}

func TestASlowNameServerKeepsNobodyOut(t *testing.T) {
	t.Parallel()
	server, listener, err := Listen("127.0.0.1:0", "secret", nil)
	if err != nil {
		t.Fatal(err)
	}
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	address := netip.MustParseAddrPort(listener.Addr().String())
	dialer := must(NewDialer(fmt.Sprint("coordinator:", address.Port()), "secret", nil))
	dialer.lookUp = func(ctx context.Context, _, _ string) ([]netip.Addr, error) {
		time.Sleep(dialTimeout + time.Second/2)
		return []netip.Addr{address.Addr()}, ctx.Err()
	}
	conn := must(dialer.Dial(t.Context()))
	defer conn.Close()
	if _, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), nil); err != nil {
		t.Error(err)
	}
}
