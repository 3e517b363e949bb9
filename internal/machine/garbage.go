package machine

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// Garbage is how much of it may pile up beside a heap of so many live bytes, of which some hold pointers. Go's default
// would double the heap. Arrays of numbers cost the collector nothing, so only what holds pointers gets that much room.
func Garbage(live, withPointers float64) float64 {
	const (
		least = 24 << 20 // a collection takes about a millisecond, and filling this far longer
		share = 1.0 / 16
	)
	return least + withPointers + share*live
}

// LimitGarbage holds the process to Garbage from now on, unless GOGC is set.
var LimitGarbage = sync.OnceFunc(func() {
	if os.Getenv("GOGC") == "" {
		pace(struct{}{})
	}
})

// pace sets the collector's next goal, and runs again after that collection.
func pace(struct{}) {
	const leastHeap = 4 << 20 // the runtime takes a smaller one to be this large
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live, withPointers := max(float64(samples[0].Value.Uint64()), leastHeap), float64(samples[1].Value.Uint64())
	debug.SetGCPercent(int(100 * Garbage(live, withPointers) / live))
	runtime.AddCleanup(new(*byte), pace, struct{}{})
}
