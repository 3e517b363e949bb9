// Package relay is a loopback TCP proxy for tests and benchmarks. It counts bytes, and can delay
// them or stop passing them on.
package relay

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"
)

// Relay passes connections on to a target.
type Relay struct {
	net.Listener
	hold  func(arrived time.Time, size int)
	bytes atomic.Int64
	cut   atomic.Bool
}

// New starts a relay. If hold is not nil, bytes wait for it to return, while later ones queue behind.
func New(target string, hold func(arrived time.Time, size int)) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{Listener: listener, hold: hold}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", target)
			if err != nil {
				near.Close()
				continue
			}
			go r.pass(near, far)
			go r.pass(far, near)
		}
	}()
	return r, nil
}

// Bytes is how much has arrived, both ways together.
func (r *Relay) Bytes() int64 { return r.bytes.Load() }

// Cut unplugs the relay, or plugs it in again. Unplugged, it loses bytes and tells neither end.
func (r *Relay) Cut(cut bool) { r.cut.Store(cut) }

func (r *Relay) pass(from, to net.Conn) {
	type packet struct {
		data    []byte
		arrived time.Time
	}
	queue := make(chan packet, 256)
	go func() {
		defer close(queue)
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			r.bytes.Add(int64(n))
			queue <- packet{bytes.Clone(buffer[:n]), time.Now()}
		}
	}()
	for p := range queue {
		if r.hold != nil {
			r.hold(p.arrived, len(p.data))
		}
		if !r.cut.Load() {
			_, _ = to.Write(p.data) // the other direction notices a closed end
		}
	}
	for r.cut.Load() {
		time.Sleep(10 * time.Millisecond)
	}
	to.Close()
}

var portsTried atomic.Int64

// FreeAddress returns a loopback address for another process to listen on. Its port is below those
// that the system hands out, or a connection could take it meanwhile.
func FreeAddress() (address string, err error) {
	const tries, firstPort, ports, portsAProcess = 100, 10_000, 20_000, 101
	for range tries {
		address = fmt.Sprintf("127.0.0.1:%d", firstPort+(portsAProcess*int64(os.Getpid())+portsTried.Add(1))%ports)
		var listener net.Listener
		listener, err = net.Listen("tcp", address)
		if err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
