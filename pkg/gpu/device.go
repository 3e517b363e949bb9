// Package gpu holds particles on an NVIDIA GPU. It needs Linux and the driver, but no CUDA toolkit
// and no cgo.
//
// It has not yet run on a GPU. Its tests run the same kernel source on the host, behind a mock of
// the driver, and use a GPU if there is one.
package gpu

import (
	"fmt"
	"sort"
	"strings"
	"sync"

	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/gpu/internal/source"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Device is an open GPU. It is safe for concurrent use, and stays open until the process ends.
type Device struct {
	driver   *driver.Device
	claiming sync.Mutex // from measuring the free memory to taking it
}

// ErrDevice matches an error after which the GPU cannot be trusted. A lack of memory matches syscall.ENOMEM instead.
var ErrDevice = driver.ErrDevice

// Open prepares a GPU, counted from 0 among those that CUDA_VISIBLE_DEVICES leaves. It trains some small networks
// on the GPU and on the CPU, and refuses the GPU if they differ.
func Open(number int) (*Device, error) {
	opened, err := driver.Open(number, source.PTX, kernelNames())
	if err != nil {
		return nil, err
	}
	device := &Device{driver: opened}
	if err := device.check(); err != nil {
		return nil, err
	}
	return device, nil
}

// Name is the GPU's model.
func (d *Device) Name() string { return d.driver.Name }

// ID tells the GPU, or the slice of one, from all others, whatever its number in this process.
func (d *Device) ID() string { return d.driver.ID }

const kernelPrefix = "cuda-"

// IsKernel says whether a name is the Kernel of some GPU.
func IsKernel(name string) bool { return strings.HasPrefix(name, kernelPrefix) }

// Kernel names the code that computes. It includes the host's instruction set, which prepares the samples.
func (d *Device) Kernel() string { return kernelPrefix + particles.Kernels()[0] }

// reserveBytes are left to the driver, which also rounds each buffer up.
const reserveBytes = 64 << 20

// Memory is the bytes that further shards may take.
func (d *Device) Memory() (bytes int64, err error) {
	err = d.driver.Use(func(q *driver.Queue) error {
		bytes = max(q.FreeBytes()-reserveBytes, 0)
		return nil
	})
	return bytes, err
}

// CheckFit refuses a shard of so many particles that the GPU has no room for, and says how many would fit.
func (d *Device) CheckFit(m *model.Model, count int) error {
	free, err := d.Memory()
	if err != nil || ShardBytes(m, count) <= free {
		return err
	}
	most := sort.Search(count, func(n int) bool {
		smaller := *m // may have other blocks
		smaller.N -= count - (n + 1)
		return ShardBytes(&smaller, n+1) > free
	})
	return fmt.Errorf(
		"%d particles in dimension %d need %.3g GB, but the GPU (%s) has %.3g GB free, enough for %d particles",
		count, m.Data.Dim, float64(ShardBytes(m, count))/1e9, d.Name(), float64(free)/1e9, most)
}
