//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestWorkersOutliveACoordinatorThatFails(t *testing.T) {
	t.Parallel()
	s := newSite(t, short, "snapshots = [0.01]")
	failing := s.coordinator(1)
	failing.says(1, "waiting for workers")
	obstacle := filepath.Join(s.out, "snapshots", "step-1000.npy")
	must(obstacle, os.MkdirAll(filepath.Join(obstacle, "full"), 0o777))
	w := s.worker()
	failing.exits(1, "step-1000.npy")
	w.says(1, "waiting for the coordinator")

	must(obstacle, os.RemoveAll(obstacle))
	s.coordinator(1).exits(0, "resuming from step")
	w.exits(0, "the coordinator has finished")
}

func TestBadInputDismissesTheWorkersAndLeavesTheFolderUsable(t *testing.T) {
	t.Parallel()
	s := newSite(t, short, "")
	for flag, cause := range map[string]string{
		"--windw=3":                    "--windw",
		"--set=sede=1":                 "sede",
		"--set=network.particles=1e11": "the workers have",
		`--set=sweep."network.particles"=[100, 1e11]`: "the workers have",
	} {
		w := s.worker()
		s.coordinator(1, "--wait", "5m", flag).exits(2, cause)
		w.exits(3, cause)
	}
	s.run(1)
}

func TestAWorkerThatCannotAllocateIsLeftOut(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux counts mapped memory against ulimit -d")
	}
	t.Parallel()
	s := newSite(t, 2, "")
	const cramped = `ulimit -d 150000 && exec "$0" --threads 1 --coordinator "$1"` // kB; its half takes 200 MB
	poor := startCommand(t, s.token, exec.Command("sh", "-c", cramped, filepath.Join(binaries, "worker"), s.address))
	rich := s.worker()
	coordinator := s.coordinator(2, "--set", "network.particles=4e6", "--set", "observe.particles=false",
		"--set", "observe.times=[0]")
	coordinator.exits(0, "cannot allocate memory")
	if strings.Contains(coordinator.said(), "worker lost") {
		t.Errorf("a worker has crashed:\n%s", poor.said())
	}
	poor.exits(0, "")
	rich.exits(0, "")
}
