package worker

import (
	"time"

	"github.com/meanfield/meanfield/internal/cluster/secure"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// spinLimit covers the wait for slower workers and for a round trip within a data centre.
const spinLimit = 2 * time.Millisecond

// eagerStream does not go to sleep between exchanges. A sleeper takes time to wake, and on a shared machine
// it often wakes on the core of another worker, and waits there.
type eagerStream struct {
	Stream
	socket     *secure.Socket
	exchanging bool
	reads      uint64 // of the socket, before the last reply
}

func (s *eagerStream) Send(reply *pb.Reply) error {
	s.reads = s.socket.Reads()
	return s.Stream.Send(reply)
}

func (s *eagerStream) Recv() (*pb.Order, error) {
	if s.exchanging {
		s.socket.Spin(s.reads, spinLimit)
	}
	order, err := s.Stream.Recv()
	s.exchanging = len(order.GetExchange().GetGuess()) > 0
	return order, err
}
