package field

import "sync"

// spares lends scratch memory to a field's loops. Unlike a sync.Pool, it is freed as soon as its field is.
type spares[T any] struct {
	lock sync.Mutex
	free []*T
}

// take returns memory that was put back, or else fresh memory.
func (s *spares[T]) take(fresh func() *T) *T {
	s.lock.Lock()
	defer s.lock.Unlock()
	if len(s.free) == 0 {
		return fresh()
	}
	spare := s.free[len(s.free)-1]
	s.free = s.free[:len(s.free)-1]
	return spare
}

func (s *spares[T]) put(spare *T) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.free = append(s.free, spare)
}
