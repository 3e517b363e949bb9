package driver

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"unsafe"
)

// result is a CUresult.
type result int32

// The calls of cuda.h that are used. Handles and size_t are uintptr.
var (
	cuInit                   func(flags uint32) result
	cuGetErrorString         func(r result, text **byte) result
	cuDeviceGetCount         func(count *int32) result
	cuDeviceGet              func(device *int32, ordinal int32) result
	cuDeviceGetName          func(name *byte, size, device int32) result
	cuDeviceGetUUID          func(id *[16]byte, device int32) result
	cuDevicePrimaryCtxRetain func(context *uintptr, device int32) result
	cuCtxSetCurrent          func(context uintptr) result
	cuCtxSynchronize         func() result
	cuModuleLoadDataEx       func(module *uintptr, ptx string, count uint32, keys *int32, values unsafe.Pointer) result
	cuModuleGetFunction      func(function *uintptr, module uintptr, name string) result
	cuFuncGetAttribute       func(value *int32, attribute int32, function uintptr) result
	cuMemGetInfo             func(free, total *uintptr) result
	cuMemAlloc               func(address *Address, bytes uintptr) result
	cuMemFree                func(address Address) result
	cuMemAllocHost           func(first *unsafe.Pointer, bytes uintptr) result
	cuMemFreeHost            func(first unsafe.Pointer) result
	cuMemsetD8               func(address Address, value uint8, bytes uintptr) result
	cuMemcpyHtoD             func(to Address, from unsafe.Pointer, bytes uintptr) result
	cuMemcpyHtoDAsync        func(to Address, from unsafe.Pointer, bytes, stream uintptr) result
	cuMemcpyDtoH             func(to unsafe.Pointer, from Address, bytes uintptr) result
	cuLaunchKernel           func(function uintptr, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32,
		stream uintptr, arguments *unsafe.Pointer, extra uintptr) result
)

// Values of CUjit_option.
const (
	jitErrorLog      = 5
	jitErrorLogBytes = 6
)

// Values of CUfunction_attribute.
const (
	functionLocalBytes = 3
	functionRegisters  = 4
)

// Without _v2, the memory calls take 32-bit sizes and addresses, and all the slices of a GPU have its UUID. Drivers
// before 470 have only that form of cuDeviceGetUuid.
var initialise = sync.OnceValue(func() error {
	err := bind(map[string]any{
		"cuInit":                   &cuInit,
		"cuGetErrorString":         &cuGetErrorString,
		"cuDeviceGetCount":         &cuDeviceGetCount,
		"cuDeviceGet":              &cuDeviceGet,
		"cuDeviceGetName":          &cuDeviceGetName,
		"cuDevicePrimaryCtxRetain": &cuDevicePrimaryCtxRetain,
		"cuCtxSetCurrent":          &cuCtxSetCurrent,
		"cuCtxSynchronize":         &cuCtxSynchronize,
		"cuModuleLoadDataEx":       &cuModuleLoadDataEx,
		"cuModuleGetFunction":      &cuModuleGetFunction,
		"cuFuncGetAttribute":       &cuFuncGetAttribute,
		"cuLaunchKernel":           &cuLaunchKernel,
		"cuMemGetInfo_v2":          &cuMemGetInfo,
		"cuMemAlloc_v2":            &cuMemAlloc,
		"cuMemFree_v2":             &cuMemFree,
		"cuMemAllocHost_v2":        &cuMemAllocHost,
		"cuMemFreeHost":            &cuMemFreeHost,
		"cuMemsetD8_v2":            &cuMemsetD8,
		"cuMemcpyHtoD_v2":          &cuMemcpyHtoD,
		"cuMemcpyHtoDAsync_v2":     &cuMemcpyHtoDAsync,
		"cuMemcpyDtoH_v2":          &cuMemcpyDtoH,

		"cuDeviceGetUuid_v2 cuDeviceGetUuid": &cuDeviceGetUUID,
	})
	if err != nil {
		return err
	}
	return cuInit(0).err("starting the NVIDIA driver")
})

// ErrDevice matches every error of the driver but a lack of memory, which matches syscall.ENOMEM.
var ErrDevice = errors.New("the GPU failed")

const outOfMemory result = 2

// failure is a call that did not succeed.
type failure struct {
	doing string
	result
}

func (f failure) Error() string {
	var text *byte
	cuGetErrorString(f.result, &text)
	return fmt.Sprintf("%s: %s (CUDA error %d)", f.doing, goString(text), f.result)
}

func (f failure) Unwrap() error {
	if f.result == outOfMemory {
		return syscall.ENOMEM
	}
	return ErrDevice
}

func (r result) err(doing string) error {
	if r == 0 {
		return nil
	}
	return failure{doing, r}
}

func goString(text *byte) string {
	length := 0
	for text != nil && *(*byte)(unsafe.Add(unsafe.Pointer(text), length)) != 0 {
		length++
	}
	return string(unsafe.Slice(text, length))
}
