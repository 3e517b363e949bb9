// Package pages allocates the arrays that kernels work on.
package pages

import "unsafe"

// Aligned returns zeroed floats that begin on a cache line.
func Aligned(count int) []float32 {
	const line = 64
	memory := make([]float32, count+line/4)
	return memory[int(-uintptr(unsafe.Pointer(&memory[0]))%line/4):][:count:count]
}
