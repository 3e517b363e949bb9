package gpu

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unsafe"

	"github.com/meanfield/meanfield/pkg/gpu/internal/source"
)

func TestArgumentsAreAsLargeAsInThePTX(t *testing.T) {
	rows := unsafe.Sizeof(rowsArgument{})
	sizes := map[string]uintptr{
		"gather": unsafe.Sizeof(gatherArgument{}), "start": unsafe.Sizeof(startArgument{}),
		"summarise": unsafe.Sizeof(summariseArgument{}), "pack": rows, "unpack": rows, "project": rows,
	}
	for _, rows := range chunkRows {
		sizes[sweepName(rows)] = unsafe.Sizeof(sweepArgument{})
		sizes[forecastName(rows)] = unsafe.Sizeof(forecastArgument{})
	}
	for _, name := range kernelNames() {
		want := fmt.Sprintf(".param .align 8 .b8 %s_param_0[%d]", name, sizes[name])
		if !strings.Contains(source.PTX, want) {
			t.Errorf("the PTX lacks %q", want)
		}
	}
}

// The driver may fuse a product and a sum unless they name their rounding, and it links no library.
func TestThePTXKeepsArraysInRegistersAndRoundsAsTheHostDoes(t *testing.T) {
	forbidden := regexp.MustCompile(`.*(\.local|\.func|\.approx|\.ftz|\.full|\b(add|sub|mul|mad)\.f(32|64)).*`)
	if line := forbidden.FindString(source.PTX); line != "" {
		t.Errorf("the PTX has %q", line)
	}
}

func TestNoKernelSpillsOnSM90(t *testing.T) {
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
			t.Fatalf("%s spills registers:\n%s", name, output)
		}
	}
}
