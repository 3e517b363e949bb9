package worker

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/machine"
	"github.com/meanfield/meanfield/pkg/gpu"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// Device is what a worker computes on.
type Device struct {
	Kernel  string
	Threads int
	Memory  int64              // bytes that its shards may take together
	Shared  []*pb.SharedMemory // what Memory is part of
	GPU     *gpu.Device        // nil for the CPU

	Open func(m *model.Model, span model.Span, start particles.Start, threads int) (particles.Engine, error)
}

// DeviceFlags is how both commands choose a device.
type DeviceFlags struct {
	Device string `enum:"cpu,cuda" default:"cpu" help:"What this process computes on: cpu or cuda."`
	Card   int    `placeholder:"I" help:"With --device cuda, the GPU to compute on, counted from 0."`
}

// OnGPU reports whether the flags ask for a GPU.
func (f DeviceFlags) OnGPU() bool { return f.Device == "cuda" }

// Check refuses flags that contradict each other.
func (f DeviceFlags) Check() error {
	if f.Card != 0 && !f.OnGPU() {
		return errors.New("--card needs --device cuda")
	}
	return nil
}

// Open returns the GPU, or else so many threads of the CPU.
func (f DeviceFlags) Open(threads int) (Device, error) {
	if f.OnGPU() {
		return GPU(f.Card)
	}
	device, err := CPU(os.Getenv("MEANFIELD_KERNEL"), threads, machine.Memory())
	device.Shared = sharedMemory()
	return device, err
}

// CPU computes with the named kernel; empty means the best.
func CPU(kernel string, threads int, memory int64) (Device, error) {
	kernels := particles.Kernels()
	if kernel == "" {
		kernel = kernels[0]
	}
	if !slices.Contains(kernels, kernel) {
		return Device{}, fmt.Errorf("MEANFIELD_KERNEL: this CPU has no kernel %q; it has %s",
			kernel, strings.Join(kernels, ", "))
	}
	open := func(m *model.Model, span model.Span, start particles.Start, threads int) (particles.Engine, error) {
		return particles.NewShard(m, span, start, particles.Options{Threads: threads, Kernel: kernel})
	}
	return Device{Kernel: kernel, Threads: threads, Memory: memory, Open: open}, nil
}

// GPU computes on a GPU, which counts as one thread.
func GPU(number int) (Device, error) {
	opened, err := gpu.Open(number)
	if err != nil {
		return Device{}, fmt.Errorf("--device cuda: %w", err)
	}
	memory, err := opened.Memory()
	open := func(m *model.Model, span model.Span, start particles.Start, threads int) (particles.Engine, error) {
		if err := gpu.Supports(m); err != nil {
			return nil, err
		}
		if particles.Accelerated(m) != nil {
			return particles.NewShard(m, span, start, particles.Options{Threads: threads})
		}
		return opened.NewShard(m, span, start)
	}
	shared := []*pb.SharedMemory{{Id: memoryID(opened.ID()), Bytes: memory}}
	return Device{Kernel: opened.Kernel(), Threads: 1, Memory: memory, Shared: shared, Open: open, GPU: opened}, err
}

// Dedicate fits the whole process to computing on at most so many threads, and returns how many it
// got; 0 asks for all. With no spare thread, Go spins on no core that another worker needs.
func Dedicate(threads int) int {
	if threads > 0 && threads < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(threads)
	}
	return runtime.GOMAXPROCS(0)
}
