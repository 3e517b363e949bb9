//go:build unix

package main

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// endless is a run that has begun to train, and would go on for hours.
type endless struct {
	*exec.Cmd
	dir      string
	progress io.ReadCloser
}

// startEndless has a launcher, such as nohup, start the program.
func startEndless(t *testing.T, launcher string) endless {
	t.Helper()
	const experiment = `
data = { kind = "gaussian", dim = 2, target = "x1" }
network = { particles = 100, activation = "tanh" }
sgd = { epsilon = 1e-4, time = 1e6 }
observe = { limit = false, times = [0.1], snapshots = [0.1] }`
	run := endless{dir: filepath.Join(t.TempDir(), "results")}
	run.Cmd = exec.CommandContext(t.Context(), launcher, "coordinator", "run", "-", "--out", run.dir, "--threads=1")
	run.Stdin = strings.NewReader(experiment)
	progress, err := run.StderrPipe()
	if err := cmp.Or(err, run.Start()); err != nil {
		t.Fatal(err)
	}
	run.progress = progress
	for deadline := time.Now().Add(time.Minute); !run.has("snapshots/*.npy"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the run took no snapshot")
		}
	}
	return run
}

func (e endless) has(pattern string) bool {
	found, _ := filepath.Glob(filepath.Join(e.dir, pattern))
	return len(found) > 0
}

func TestEveryWayOfStoppingLeavesACheckpoint(t *testing.T) {
	for name, signals := range map[string][]os.Signal{
		"a hangup":      {syscall.SIGHUP},
		"two signals":   {syscall.SIGTERM, syscall.SIGHUP, syscall.SIGTERM},
		"a broken pipe": nil,
	} {
		t.Run(name, func(t *testing.T) {
			run := startEndless(t, "env")
			run.progress.Close()
			for _, signal := range signals {
				_ = run.Process.Signal(signal) // the later ones may find it gone
			}
			if err := run.Wait(); run.ProcessState.ExitCode() != exitFailure || !run.has("state/checkpoint-*") {
				t.Errorf("it ended with %v, or left no checkpoint", err)
			}
		})
	}
}

func TestARunUnderNohupOutlivesAHangup(t *testing.T) {
	run := startEndless(t, "nohup")
	if err := run.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	time.Sleep(sameRequest)
	_ = run.Process.Kill() // if it has gone, the status shows that
	if err := run.Wait(); run.ProcessState.Exited() || run.has("state/checkpoint-*") {
		t.Errorf("the hangup stopped it: %v", err)
	}
}
