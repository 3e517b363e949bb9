//go:build !nogpu && (amd64 || gpu)

package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/meanfield/meanfield/pkg/gpu/gputest"
)

func TestAWorkerExitsAfterACUDAErrorAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	library, err := gputest.Build(t.TempDir())
	if errors.Is(err, gputest.ErrUnsupported) {
		t.Skip(err)
	}
	driver := "LD_LIBRARY_PATH=" + filepath.Dir(must(library, err))
	onCard := func(s *site, variables ...string) *process {
		command := []string{driver, filepath.Join(binaries, "worker"), "--coordinator", s.address, "--device", "cuda"}
		return startCommand(t, s.token, exec.Command("env", append(variables, command...)...))
	}
	flags := []string{"--set", "network.particles=3001", "--window", "12"}
	calm, s := newSite(t, short, ""), newSite(t, short, "")
	onCard(calm)
	calm.coordinator(1, flags...).exits(0, "")

	failing, sound := onCard(s, "MOCK_CUDA_FAIL_AFTER=500"), onCard(s)
	s.coordinator(2, flags...).exits(0, "worker failed")
	failing.exits(1, "CUDA")
	sound.exits(0, "")
	s.sameAs(calm, "particles.npy", "trajectory.csv")
}
