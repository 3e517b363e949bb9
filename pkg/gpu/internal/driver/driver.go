// Package driver calls the CUDA driver, without cgo. All work goes to the default stream, in order.
package driver

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"runtime"
	"strings"
	"unsafe"
)

// Address is a place in a GPU's memory.
type Address uint64

// Device is a GPU with a module of kernels. It lasts as long as the process.
type Device struct {
	Name, ID string
	context  uintptr
	kernels  map[string]uintptr
}

// Open compiles PTX for a GPU, and finds the named kernels in it.
func Open(number int, ptx string, kernels []string) (*Device, error) {
	if err := initialise(); err != nil {
		return nil, err
	}
	var count, device int32
	if err := cuDeviceGetCount(&count).err("counting the GPUs"); err != nil {
		return nil, err
	}
	if number < 0 || number >= int(count) {
		return nil, fmt.Errorf("there is no GPU %d: the driver shows %d, counted from 0", number, count)
	}
	d := &Device{kernels: map[string]uintptr{}}
	var name [256]byte
	var id [16]byte
	var q Queue
	q.do("finding the GPU", func() result { return cuDeviceGet(&device, int32(number)) })
	q.do("naming the GPU", func() result { return cuDeviceGetName(&name[0], int32(len(name)-1), device) })
	q.do("naming the GPU", func() result { return cuDeviceGetUUID(&id, device) })
	q.do("opening the GPU", func() result { return cuDevicePrimaryCtxRetain(&d.context, device) })
	if q.err != nil {
		return nil, q.err
	}
	d.Name, d.ID = goString(&name[0]), hex.EncodeToString(id[:])
	return d, d.Use(func(q *Queue) error { return q.load(ptx, kernels) })
}

// Queue makes calls until one fails, and ignores the rest.
type Queue struct {
	device *Device
	err    error
}

// Use runs work on a thread that has the GPU's context. It returns the first failure of a call,
// or else the error of work.
func (d *Device) Use(work func(*Queue) error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	q := &Queue{device: d}
	q.do("choosing the GPU", func() result { return cuCtxSetCurrent(d.context) })
	err := work(q)
	return cmp.Or(q.err, err)
}

// Err is the failure so far.
func (q *Queue) Err() error { return q.err }

func (q *Queue) do(doing string, call func() result) {
	if q.err == nil {
		q.err = call().err(doing)
	}
}

func (q *Queue) load(ptx string, kernels []string) error {
	var module uintptr
	log := make([]byte, 4096)
	options := [...]int32{jitErrorLog, jitErrorLogBytes}
	values := struct {
		log   *byte
		bytes uintptr
	}{&log[0], uintptr(len(log) - 1)}
	status := cuModuleLoadDataEx(&module, ptx, uint32(len(options)), &options[0], unsafe.Pointer(&values))
	if err := status.err("compiling the kernels for " + q.device.Name); err != nil {
		details := strings.TrimSpace(goString(&log[0]))
		return fmt.Errorf("%w; they need compute capability 7.0 and driver 450, or later. %s", err, details)
	}
	for _, name := range kernels {
		var function uintptr
		q.do("finding kernel "+name, func() result { return cuModuleGetFunction(&function, module, name) })
		q.device.kernels[name] = function
	}
	return nil
}

// FreeBytes is the GPU's unused memory.
func (q *Queue) FreeBytes() int64 {
	var free, total uintptr
	q.do("measuring the GPU's memory", func() result { return cuMemGetInfo(&free, &total) })
	return int64(free)
}

// Usage returns what a thread of a kernel takes, as the driver has compiled it: its registers, and the bytes of local
// memory into which more of them spill.
func (q *Queue) Usage(kernel string) (registers, localBytes int32) {
	const doing = "asking about a kernel"
	function := q.device.kernels[kernel]
	q.do(doing, func() result { return cuFuncGetAttribute(&registers, functionRegisters, function) })
	q.do(doing, func() result { return cuFuncGetAttribute(&localBytes, functionLocalBytes, function) })
	return registers, localBytes
}

// Wait returns when the GPU has done all that it was given.
func (q *Queue) Wait() { q.do("computing on the GPU", cuCtxSynchronize) }

// Launch starts a kernel that takes one struct.
func Launch[T any](q *Queue, kernel string, blocks, threads, sharedBytes int, argument T) {
	q.do("launching a kernel", func() result {
		arguments := unsafe.Pointer(&argument)
		function, shared := q.device.kernels[kernel], uint32(sharedBytes)
		return cuLaunchKernel(function, uint32(blocks), 1, 1, uint32(threads), 1, 1, shared, 0, &arguments, 0)
	})
}
