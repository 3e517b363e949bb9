package driver

import "unsafe"

// Buffer is some of a GPU's memory. The zero value has none.
type Buffer struct {
	Address Address
	bytes   int64
}

// Reserve makes the buffer at least so large. If it has to grow, it is all zeros afterwards.
func (b *Buffer) Reserve(q *Queue, bytes int64) {
	if bytes <= b.bytes {
		return
	}
	b.Free(q)
	q.do("taking some of the GPU's memory", func() result { return cuMemAlloc(&b.Address, uintptr(bytes)) })
	q.do("clearing the GPU's memory", func() result {
		b.bytes = bytes
		return cuMemsetD8(b.Address, 0, uintptr(bytes))
	})
}

// Free gives the memory back, once the kernels that may use it have ended.
func (b *Buffer) Free(q *Queue) {
	if b.bytes > 0 {
		q.Wait()
		q.do("freeing the GPU's memory", func() result { return cuMemFree(b.Address) })
	}
	*b = Buffer{}
}

func extent[T any](values []T) (first unsafe.Pointer, bytes uintptr) {
	var value T
	return unsafe.Pointer(unsafe.SliceData(values)), uintptr(len(values)) * unsafe.Sizeof(value)
}

// Upload overwrites a buffer, which grows if it must. The values may be changed at once.
func Upload[T any](q *Queue, to *Buffer, values []T) {
	from, bytes := extent(values)
	if bytes > 0 {
		to.Reserve(q, int64(bytes))
		q.do("copying to the GPU", func() result { return cuMemcpyHtoD(to.Address, from, bytes) })
	}
}

// Download waits for the GPU, and fills values from the beginning of a buffer.
func Download[T any](q *Queue, values []T, from Buffer) {
	to, bytes := extent(values)
	if bytes > 0 {
		q.do("computing on the GPU", func() result { return cuMemcpyDtoH(to, from.Address, bytes) })
	}
}

// Pinned is memory of the host that the GPU reaches by itself, so that nobody waits for a copy. The host must leave
// it alone from when it gives the GPU work on it until it has waited. The zero value has none.
type Pinned[T any] struct{ values []T }

// Values returns the first so many values, which are undefined if the memory had to grow. After a failure they are
// ordinary memory.
func (p *Pinned[T]) Values(q *Queue, count int) []T {
	if count > len(p.values) {
		p.Free(q)
		var first unsafe.Pointer
		var value T
		q.do("pinning memory", func() result { return cuMemAllocHost(&first, uintptr(count)*unsafe.Sizeof(value)) })
		if q.err != nil {
			return make([]T, count)
		}
		p.values = unsafe.Slice((*T)(first), count)
	}
	return p.values[:count]
}

// Address is where kernels find the memory: a 64-bit process has one space of addresses for host and GPUs.
func (p *Pinned[T]) Address() Address {
	return Address(uintptr(unsafe.Pointer(unsafe.SliceData(p.values))))
}

// Free gives the memory back, once the GPU has done with it.
func (p *Pinned[T]) Free(q *Queue) {
	if p.values != nil {
		q.Wait()
		q.do("unpinning memory", func() result { return cuMemFreeHost(unsafe.Pointer(&p.values[0])) })
	}
	p.values = nil
}

// Staged is a Buffer that is filled through Pinned memory.
type Staged[T any] struct {
	Buffer
	pinned Pinned[T]
}

// Send is Upload, but it only starts the copy. The host must wait for the GPU before it sends again.
func (s *Staged[T]) Send(q *Queue, values []T) {
	staged := s.pinned.Values(q, len(values))
	copy(staged, values)
	from, bytes := extent(staged)
	if bytes > 0 {
		s.Reserve(q, int64(bytes))
		q.do("copying to the GPU", func() result { return cuMemcpyHtoDAsync(s.Address, from, bytes, 0) })
	}
}

// Free gives both kinds of memory back.
func (s *Staged[T]) Free(q *Queue) {
	s.Buffer.Free(q)
	s.pinned.Free(q)
}
