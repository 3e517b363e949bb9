package gpu

import (
	"fmt"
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
