// Package gputest builds a mock of the NVIDIA driver, which runs the source of the kernels on the
// host. A process that has its folder in LD_LIBRARY_PATH takes it for the driver.
//
// The mock reads from the environment:
//
//	MOCK_CUDA_BYTES       its memory
//	MOCK_CUDA_CARDS       their number
//	MOCK_CUDA_OLD         1 refuses the PTX
//	MOCK_CUDA_FAIL_AFTER  the launch from which every call fails, counting those of the check in gpu.Open
//	MOCK_CUDA_SKIP        the name of a kernel that silently does nothing
package gputest

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/meanfield/meanfield/pkg/gpu/internal/source"
)

//go:embed driver.cu threads.h
var files embed.FS

// ErrUnsupported says that this machine cannot build the mock, so tests should be skipped.
var ErrUnsupported = errors.New("the mock driver needs Linux and g++")

// Build writes libcuda.so.1 into an empty folder, and returns its path.
func Build(dir string) (string, error) {
	if _, err := exec.LookPath("g++"); err != nil || runtime.GOOS != "linux" {
		return "", ErrUnsupported
	}
	if err := errors.Join(os.CopyFS(dir, source.Files), os.CopyFS(dir, files)); err != nil {
		return "", err
	}
	const name = "libcuda.so.1"
	compile := exec.Command("g++", "-x", "c++", "-std=c++17", "-O2", "-march=native", "-ffp-contract=off",
		"-fno-strict-aliasing", "-fno-math-errno",
		"-fsanitize=alignment", "-fsanitize-undefined-trap-on-error", "-fvisibility=hidden",
		"-shared", "-fPIC", "-Wl,-soname,"+name, "-o", name, "driver.cu")
	compile.Dir = dir
	output, err := compile.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building the mock driver: %w\n%s", err, output)
	}
	return filepath.Join(dir, name), nil
}
