//go:build !nogpu && (amd64 || gpu)

package gpu

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/gpu/internal/source"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

func TestAMissingGPUIsNamed(t *testing.T) {
	testGPU(t)
	if _, err := Open(1000); err == nil || !strings.Contains(err.Error(), "no GPU 1000") {
		t.Errorf("got %v", err)
	}
}

// The mock gives zeros as the UUID of the whole GPU.
func TestASliceOfAGPUHasItsOwnID(t *testing.T) {
	if id := testGPU(t).ID(); strings.Trim(id, "0") == "" {
		t.Errorf("the ID is %q", id)
	}
}

func TestAGPUThatComputesWronglyIsRefused(t *testing.T) {
	testGPU(t)
	if setMockMemory == nil {
		t.Skip("only the mock goes wrong on request")
	}
	for _, name := range kernelNames() {
		if strings.HasPrefix(name, "forecast") {
			continue // the pilot only makes guesses, which the trainer checks
		}
		mockSkip(name)
		_, err := Open(0)
		mockSkip("")
		if err == nil || !strings.Contains(err.Error(), "differs from the CPU's") {
			t.Errorf("with no %s: %v", name, err)
		}
	}
}

func TestTheSizeThatARefusalOffersFits(t *testing.T) {
	open := onGPU(t)
	m := enginetest.Isotropic(1e11, 40)
	if setMockMemory != nil {
		setMockMemory(reserveBytes + ShardBytes(enginetest.Isotropic(300, 40), 300))
		defer setMockMemory(0)
	}
	_, err := open(m, model.Span{To: m.N}, particles.Start{})
	if err == nil {
		t.Fatal("10¹¹ particles were taken")
	}
	offer := regexp.MustCompile(`enough for (\d+) particles`).FindStringSubmatch(err.Error())
	if offer == nil {
		t.Fatal(err)
	}
	m.N = enginetest.Must(strconv.Atoi(offer[1]))
	if setMockMemory == nil {
		m.N -= m.N / 50 // other programs may be using the GPU
	}
	e := open.All(t, m)
	if err := particles.NewTrainer(m, e, particles.Progress{Window: 100}).Advance(t.Context(), m.Steps); err != nil {
		t.Fatal(err)
	}
	if count := enginetest.Must(e.Summarise(t.Context())).Count; count != int64(m.N) {
		t.Errorf("%d particles of %d", count, m.N)
	}
}

func TestShardBytesCoverTheLongestCallsAndAllComeBack(t *testing.T) {
	device := testGPU(t)
	if setMockMemory == nil {
		t.Skip("only the mock counts memory to the byte")
	}
	for _, shape := range [][2]int{{3, 1}, {40, 1}, {40, 5}, {700, 1}, {40, 5000}} {
		m := enginetest.Isotropic(64, shape[0])
		m.Batch, m.Steps = shape[1], 1e5
		before := enginetest.Must(device.Memory())
		s := enginetest.Must(device.NewShard(m, model.Span{To: m.N}, particles.Start{}))
		enginetest.Must(s.Summarise(t.Context()))
		window := make([]float64, layout.Of(m).WindowSamples()/m.Batch*m.Batch)
		for range 3 {
			if err := s.Exchange(t.Context(), window, nil, window, nil); err != nil {
				t.Fatal(err)
			}
		}
		used := before - enginetest.Must(device.Memory())
		s.Close()
		if lost := before - enginetest.Must(device.Memory()); used > ShardBytes(m, m.N) || lost != 0 {
			t.Errorf("%v: %d bytes used of %d, and %d lost", shape, used, ShardBytes(m, m.N), lost)
		}
	}
}

// A spill costs only time, and depends on the release of the compiler. So on a real GPU it is reported, as the driver's
// own compiler has made it, and stops nothing.
func TestNoKernelSpills(t *testing.T) {
	if device := testGPU(t); setMockMemory == nil {
		err := device.driver.Use(func(q *driver.Queue) error {
			for _, name := range kernelNames() {
				registers, spilled := q.Usage(name)
				t.Logf("%s has %d registers, and spills %d bytes", name, registers, spilled)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return
	}
	ptxas, err := exec.LookPath("ptxas")
	if err != nil {
		t.Skip("NVIDIA's ptxas is not installed")
	}
	ptx := filepath.Join(t.TempDir(), "kernels.ptx")
	if err := os.WriteFile(ptx, []byte(source.PTX), 0o600); err != nil {
		t.Fatal(err)
	}
	output, err := exec.Command(ptxas, "--gpu-name", "sm_90", "--verbose", "-o", ptx+".cubin", ptx).CombinedOutput()
	if strings.Contains(string(output), "'sm_90' is not defined") {
		t.Skip("ptxas is older than 11.8")
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, name := range kernelNames() {
		clean := `Function properties for ` + name + `\s+0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads`
		if !regexp.MustCompile(clean).Match(output) {
			t.Fatalf("%s spills registers on sm_90:\n%s", name, output)
		}
	}
}
