package machine

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestGarbageStaysSmallBesideALargeArray(t *testing.T) {
	t.Setenv("GOGC", "")
	LimitGarbage()
	const size = 400 << 20
	array := make([]byte, size)
	goal := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}}
	for range 1000 { // the goal is set by another goroutine
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
		metrics.Read(goal)
		if goal[0].Value.Uint64() < 1.25*size {
			runtime.KeepAlive(array)
			return
		}
	}
	t.Errorf("the heap may grow to %d bytes beside %d", goal[0].Value.Uint64(), len(array))
}
