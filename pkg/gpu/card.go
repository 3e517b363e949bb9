// Package gpu holds particles on an NVIDIA card. It needs Linux and the driver, but no CUDA toolkit
// and no cgo.
//
// It has not yet run on a GPU. Its tests run the same kernel source on the host, behind a mock of
// the driver, and use a card if there is one.
package gpu

import (
	"fmt"
	"sort"
	"sync"

	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/gpu/internal/source"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Card is an open GPU. It is safe for concurrent use, and stays open until the process ends.
type Card struct {
	device   *driver.Device
	claiming sync.Mutex // from measuring the free memory to taking it
}

// ErrCard matches an error after which the card cannot be trusted. A lack of memory matches syscall.ENOMEM instead.
var ErrCard = driver.ErrCard

// Open prepares a card, counted from 0 among those that CUDA_VISIBLE_DEVICES leaves. It trains some small networks
// on the card and on the CPU, and refuses the card if they differ.
func Open(number int) (*Card, error) {
	device, err := driver.Open(number, source.PTX, kernelNames())
	if err != nil {
		return nil, err
	}
	card := &Card{device: device}
	if err := card.check(); err != nil {
		return nil, err
	}
	return card, nil
}

// Name is the card's model.
func (c *Card) Name() string { return c.device.Name }

// ID tells the card from all others, whatever its number in this process.
func (c *Card) ID() string { return c.device.ID }

// Kernel names the code that computes. It includes the host's tier, which prepares the samples.
func (c *Card) Kernel() string { return "cuda-" + particles.Kernels()[0] }

// reserveBytes are left to the driver, which also rounds each buffer up.
const reserveBytes = 64 << 20

// Memory is the bytes that further shards may take.
func (c *Card) Memory() (bytes int64, err error) {
	err = c.device.Use(func(q *driver.Queue) error {
		bytes = max(q.FreeBytes()-reserveBytes, 0)
		return nil
	})
	return bytes, err
}

// CheckFit refuses a shard of so many particles that the card has no room for, and says how many would fit.
func (c *Card) CheckFit(m *model.Model, count int) error {
	free, err := c.Memory()
	if err != nil || ShardBytes(m, count) <= free {
		return err
	}
	most := sort.Search(count, func(n int) bool {
		smaller := *m // may have other blocks
		smaller.N -= count - (n + 1)
		return ShardBytes(&smaller, n+1) > free
	})
	return fmt.Errorf(
		"%d particles in dimension %d need %.3g GB, but the card (%s) has %.3g GB free, enough for %d particles",
		count, m.Data.Dim, float64(ShardBytes(m, count))/1e9, c.Name(), float64(free)/1e9, most)
}
