//go:build !nogpu && (amd64 || gpu)

package gpu

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/pkg/gpu/gputest"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

var gpuNumber = flag.Int("card", -1,
	"test this GPU, and fail without it; by default GPU 0, or the mock if there is no driver")

// openGPU takes the real driver if there is one. Otherwise it loads the mock, which the next search for
// the driver then finds by its name.
var openGPU = sync.OnceValues(func() (*Device, error) {
	if _, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW); err == nil || *gpuNumber >= 0 {
		device, err := Open(max(*gpuNumber, 0))
		if err != nil && *gpuNumber < 0 && strings.Contains(err.Error(), "starting the NVIDIA driver") {
			return nil, fmt.Errorf("%w, and no other driver: %w", gputest.ErrUnsupported, err)
		}
		return device, err
	}
	dir := enginetest.Must(os.MkdirTemp("", "mock"))
	defer os.RemoveAll(dir)
	library, err := gputest.Build(dir)
	if err != nil {
		return nil, err
	}
	handle := enginetest.Must(purego.Dlopen(library, purego.RTLD_NOW))
	purego.RegisterLibFunc(&setMockMemory, handle, "mockSetMemory")
	purego.RegisterLibFunc(&mockSkip, handle, "mockSkip")
	log.Print("there is no NVIDIA driver: testing the kernels on the host")
	return Open(0)
})

// These are nil on a real GPU.
var (
	setMockMemory func(bytes int64)
	mockSkip      func(kernel string)
)

func testGPU(t *testing.T) *Device {
	t.Helper()
	device, err := openGPU()
	if errors.Is(err, gputest.ErrUnsupported) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return device
}

func onGPU(t *testing.T) enginetest.Opener {
	device := testGPU(t)
	return func(m *model.Model, span model.Span, start particles.Start) (particles.Engine, error) {
		return device.NewShard(m, span, start)
	}
}

var onCPU enginetest.Opener = func(m *model.Model, span model.Span, start particles.Start) (particles.Engine, error) {
	return particles.NewShard(m, span, start, particles.Options{Threads: 1})
}
