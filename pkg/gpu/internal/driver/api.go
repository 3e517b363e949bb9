package driver

import (
	"fmt"
	"sync"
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
	cuDevicePrimaryCtxRetain func(context *uintptr, device int32) result
	cuCtxSetCurrent          func(context uintptr) result
	cuCtxSynchronize         func() result
	cuModuleLoadDataEx       func(module *uintptr, image string, count uint32, options *int32, values unsafe.Pointer) result
	cuModuleGetFunction      func(function *uintptr, module uintptr, name string) result
	cuMemGetInfo             func(free, total *uintptr) result
	cuMemAlloc               func(address *Address, bytes uintptr) result
	cuMemFree                func(address Address) result
	cuMemsetD8               func(address Address, value uint8, bytes uintptr) result
	cuMemcpyHtoD             func(to Address, from unsafe.Pointer, bytes uintptr) result
	cuMemcpyDtoH             func(to unsafe.Pointer, from Address, bytes uintptr) result
	cuLaunchKernel           func(function uintptr, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32,
		stream uintptr, arguments *unsafe.Pointer, extra uintptr) result
)

// Values of CUjit_option.
const (
	jitErrorLog      = 5
	jitErrorLogBytes = 6
)

// Without _v2, the memory calls take 32-bit sizes and addresses.
var initialise = sync.OnceValue(func() error {
	err := bind(map[string]any{
		"cuInit": &cuInit, "cuGetErrorString": &cuGetErrorString,
		"cuDeviceGetCount": &cuDeviceGetCount, "cuDeviceGet": &cuDeviceGet, "cuDeviceGetName": &cuDeviceGetName,
		"cuDevicePrimaryCtxRetain": &cuDevicePrimaryCtxRetain, "cuCtxSetCurrent": &cuCtxSetCurrent, "cuCtxSynchronize": &cuCtxSynchronize,
		"cuModuleLoadDataEx": &cuModuleLoadDataEx, "cuModuleGetFunction": &cuModuleGetFunction, "cuLaunchKernel": &cuLaunchKernel,
		"cuMemGetInfo_v2": &cuMemGetInfo, "cuMemAlloc_v2": &cuMemAlloc, "cuMemFree_v2": &cuMemFree, "cuMemsetD8_v2": &cuMemsetD8,
		"cuMemcpyHtoD_v2": &cuMemcpyHtoD, "cuMemcpyDtoH_v2": &cuMemcpyDtoH,
	})
	if err != nil {
		return err
	}
	return cuInit(0).err("starting the NVIDIA driver")
})

func (r result) err(doing string) error {
	if r == 0 {
		return nil
	}
	var text *byte
	cuGetErrorString(r, &text)
	return fmt.Errorf("%s: %s (CUDA error %d)", doing, goString(text), r)
}

func goString(text *byte) string {
	length := 0
	for text != nil && *(*byte)(unsafe.Add(unsafe.Pointer(text), length)) != 0 {
		length++
	}
	return string(unsafe.Slice(text, length))
}
