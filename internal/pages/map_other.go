//go:build !linux

package pages

// Map is Aligned, on systems without Linux's huge pages.
func Map(count int) (floats []float32, release func(), err error) {
	return Aligned(count), func() {}, nil
}
