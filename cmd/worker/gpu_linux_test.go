//go:build !nogpu && (amd64 || gpu)

package main

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio"

	"github.com/meanfield/meanfield/pkg/gpu/gputest"
)

// fewParticles make several slabs, and keep the mock quick.
const fewParticles = "network.particles=2001"

func (s *site) embedded(flags ...string) *process {
	arguments := append([]string{"run", s.file, "--out", s.out, "--set", fewParticles}, flags...)
	return start(s.t, "", "coordinator", arguments...)
}

// agreesWith checks the particles to rounding, and which kernels computed them.
func (s *site) agreesWith(other *site, kernels int) {
	s.t.Helper()
	var got, want []float64
	var summary struct{ Kernel string }
	err := errors.Join(json.Unmarshal(s.result("summary.json"), &summary),
		npyio.Read(strings.NewReader(string(s.result("particles.npy"))), &got),
		npyio.Read(strings.NewReader(string(other.result("particles.npy"))), &want))
	named := strings.Contains(summary.Kernel, "cuda") && strings.Count(summary.Kernel, "+") == kernels-1
	if err != nil || len(got) != len(want) || !named {
		s.t.Fatalf("%d numbers of %d, by %q: %v", len(got), len(want), summary.Kernel, err)
	}
	for i := range want {
		if !(math.Abs(got[i]-want[i]) < 1e-6) {
			s.t.Fatalf("number %d is %v, want %v", i, got[i], want[i])
		}
	}
}

func TestBothCommandsOnAMockGPU(t *testing.T) {
	library, err := gputest.Build(t.TempDir())
	if errors.Is(err, gputest.ErrUnsupported) {
		t.Skip(err)
	}
	t.Setenv("LD_LIBRARY_PATH", filepath.Dir(must(library, err)))
	t.Setenv("MOCK_CUDA_CARDS", "2")
	cpu, onGPU := newSite(t, short, ""), newSite(t, short, "")
	cpu.embedded().exits(0, "")
	onGPU.embedded("--device", "cuda", "--card", "1", "--window", "12").exits(0, "")
	onGPU.agreesWith(cpu, 1)

	t.Run("workers on GPUs give the embedded bits", func(t *testing.T) {
		s := newSite(t, short, "")
		s.worker("--device", "cuda")
		s.worker("--device", "cuda", "--card", "1")
		s.coordinator(2, "--set", fewParticles, "--window", "12").exits(0, "")
		s.sameAs(onGPU, "particles.npy", "trajectory.csv")
	})
	t.Run("a GPU has its own blocks", func(t *testing.T) {
		s := newSite(t, short, "")
		s.embedded("--device", "cuda", "--window", "12", "--block", "24").exits(0, "")
		s.sameAs(onGPU, "particles.npy")
	})
	t.Run("a GPU and a CPU share a run", func(t *testing.T) {
		s := newSite(t, short, "")
		s.worker("--device", "cuda")
		s.worker()
		s.coordinator(2, "--set", fewParticles).exits(0, "")
		s.agreesWith(cpu, 2)
	})
	t.Run("a killed run resumes", func(t *testing.T) {
		undisturbed, s := newSite(t, 3*short, ""), newSite(t, 3*short, "")
		undisturbed.embedded("--device", "cuda").exits(0, "")
		killed := s.embedded("--device", "cuda", "--checkpoint-every", "0.01")
		killed.await("a checkpoint", s.checkpointed)
		killed.kill()
		s.embedded("--device", "cuda").exits(0, "resuming")
		s.sameAs(undisturbed, "particles.npy", "trajectory.csv")
	})
	t.Run("a sweep", func(t *testing.T) {
		s := newSite(t, 200, "[sweep]\nseed = [1, 2, 3]\n")
		s.embedded("--device", "cuda").exits(0, "")
		if summary := string(s.result("summary.json")); !strings.Contains(summary, `"cuda`) {
			t.Error(summary)
		}
	})
	t.Run("a worker exits after a CUDA error, and the run goes on", func(t *testing.T) {
		s := newSite(t, short, "")
		s.worker("--device", "cuda")
		t.Setenv("MOCK_CUDA_FAIL_AFTER", "150") // launches: past the GPU's check, and early in the run
		failing := s.worker("--device", "cuda")
		s.coordinator(2, "--set", fewParticles, "--window", "12").exits(0, "worker failed")
		failing.exits(1, "CUDA")
		s.sameAs(onGPU, "particles.npy", "trajectory.csv")
	})
	for _, refusal := range [][3]string{
		{"MOCK_CUDA_CARDS", "0", "no CUDA-capable device"},
		{"MOCK_CUDA_CARDS", "1", "there is no GPU 1"},
		{"MOCK_CUDA_OLD", "1", "compute capability 7.0"},
		{"MOCK_CUDA_SKIP", "summarise", "differs from the CPU's"},
		{"MOCK_CUDA_BYTES", "20000000", "enough for"},
	} {
		t.Run(refusal[2], func(t *testing.T) {
			t.Setenv(refusal[0], refusal[1])
			s := newSite(t, short, "")
			s.embedded("--device", "cuda", "--card", "1", "--set", "network.particles=1e6").exits(2, refusal[2])
			if _, err := os.Stat(s.out); err == nil {
				t.Error("a refused run made its folder")
			}
		})
	}
}

func TestWithoutTheGPUNothingFallsBack(t *testing.T) {
	t.Parallel()
	newSite(t, short, "").embedded("--device", "cuda", "--card", "1000").exits(2, "--device cuda: ")
	newSite(t, short, "").embedded("--card", "1").exits(2, "--card needs")
}
