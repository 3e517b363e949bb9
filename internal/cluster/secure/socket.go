package secure

import (
	"net"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

// Socket is the TCP connection under TLS and gRPC. It hides from gRPC that it is TCP, for gRPC would have the
// kernel hang up on a peer whose window stays shut for pingTimeout, as that of a slow one may.
type Socket struct {
	net.Conn
	raw   syscall.RawConn
	reads atomic.Uint64
}

func newSocket(conn net.Conn) *Socket {
	raw, _ := conn.(*net.TCPConn).SyscallConn() // only a nil connection has none
	_ = raw.Control(resendSoon)                 // if it is closed, the first use says so
	return &Socket{Conn: conn, raw: raw}
}

func (s *Socket) Read(into []byte) (int, error) {
	defer s.reads.Add(1)
	return s.Conn.Read(into)
}

// Reads counts the times that bytes have been taken from the socket.
func (s *Socket) Reads() uint64 { return s.reads.Load() }

// Spin stays on its core until bytes arrive after so many Reads, or for the limit at most. It gives way to any
// goroutine or process that has work.
func (s *Socket) Spin(reads uint64, limit time.Duration) {
	_ = s.raw.Control(func(fd uintptr) { // a closed socket is not worth waiting for
		for began := time.Now(); s.Reads() == reads && time.Since(began) < limit; {
			runtime.Gosched()
			if !yieldIfSilent(fd) {
				return
			}
		}
	})
}

type socketListener struct{ net.Listener }

func (l socketListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return newSocket(conn), nil
}
