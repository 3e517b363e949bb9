// Package gputest builds a mock of the NVIDIA driver, which runs the source of the kernels on the
// host. A process that has its folder in LD_LIBRARY_PATH takes it for the driver.
//
// The mock reads MOCK_CUDA_BYTES (its memory), MOCK_CUDA_CARDS (their number) and MOCK_CUDA_OLD
// (1 refuses the PTX) from the environment.
package gputest

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/meanfield/meanfield/pkg/gpu/internal/source"
)

//go:embed driver.cu
var driver []byte

// ErrUnsupported says that this machine cannot build the mock, so tests should be skipped.
var ErrUnsupported = errors.New("the mock driver needs Linux and g++")

// Build writes libcuda.so.1 into an empty folder, and returns its path.
func Build(dir string) (string, error) {
	if _, err := exec.LookPath("g++"); err != nil || runtime.GOOS != "linux" {
		return "", ErrUnsupported
	}
	if err := os.CopyFS(dir, source.Files); err != nil {
		return "", err
	}
	const name = "libcuda.so.1"
	compile := exec.Command("g++", "-x", "c++", "-std=c++17", "-O2", "-march=native", "-ffp-contract=off", "-fno-strict-aliasing", "-fno-math-errno",
		"-fsanitize=alignment", "-fsanitize-undefined-trap-on-error", "-fvisibility=hidden",
		"-shared", "-fPIC", "-Wl,-soname,"+name, "-o", name, "-")
	compile.Dir, compile.Stdin = dir, bytes.NewReader(driver)
	if output, err := compile.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the mock driver: %w\n%s", err, output)
	}
	return filepath.Join(dir, name), nil
}
