package pages

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Map is Aligned for arrays that may be large. Those get huge pages, and stay outside the Go heap,
// where they would let as much garbage again pile up. They are invalid after release.
func Map(count int) (floats []float32, release func(), err error) {
	if 4*count < 1<<20 {
		return Aligned(count), func() {}, nil
	}
	const hugePage = 2 << 20
	bytes := (4*count + hugePage - 1) &^ (hugePage - 1)
	memory, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil, fmt.Errorf("allocating %d MB for particles: %w", 4*count>>20, err)
	}
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // only advice
	return unsafe.Slice((*float32)(unsafe.Pointer(&memory[0])), count), func() { _ = unix.Munmap(memory) }, nil
}
