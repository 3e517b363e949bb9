//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/meanfield/meanfield/internal/cluster/relay"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 5 * time.Minute

var binaries string

func TestMain(m *testing.M) {
	binaries = must(os.MkdirTemp("", "meanfield"))
	defer os.RemoveAll(binaries)
	build("v1.0.0", binaries, ".", "../coordinator")
	m.Run()
}

func build(version, output string, packages ...string) {
	flags := "-ldflags=-s -w -X github.com/meanfield/meanfield/internal/version.release=" + version
	args := append([]string{"build", flags, "-o", output}, packages...)
	if said, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		panic(string(said))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// process is a running program, killed at the end of its test.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// start runs a program with a home folder of the tests' own, whose token file serves if the token is empty.
func start(t *testing.T, token, program string, args ...string) *process {
	return startCommand(t, token, exec.Command(filepath.Join(binaries, program), args...))
}

func startCommand(t *testing.T, token string, cmd *exec.Cmd) *process {
	p := &process{t: t, cmd: cmd, log: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log := must(os.Create(p.log))
	defer log.Close()
	cmd.Env = append(os.Environ(), "HOME="+binaries, "MEANFIELD_TOKEN="+token)
	cmd.Stdout, cmd.Stderr = log, log
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(p.kill)
	return p
}

func (p *process) said() string { return string(must(os.ReadFile(p.log))) }

func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *process) await(what string, condition func() bool) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) || p.hasExited() && !condition() {
			p.t.Fatalf("still waiting for %s from %v:\n%s", what, p.cmd.Args, p.said())
		}
	}
}

func (p *process) says(times int, text string) {
	p.t.Helper()
	p.await(fmt.Sprintf("%d × %q", times, text), func() bool { return strings.Count(p.said(), text) >= times })
}

func (p *process) exits(status int, saying string) {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.kill()
	}
	if got := p.cmd.ProcessState.ExitCode(); got != status || !strings.Contains(p.said(), saying) {
		p.t.Fatalf("%v should exit %d saying %q, but exited %d:\n%s", p.cmd.Args, status, saying, got, p.said())
	}
}

// site is one experiment, folder and port.
type site struct {
	t                  *testing.T
	file, out, address string
	token              string
}

const experiment = `
[data]
kind = "two-gaussians"
dim = 10
delta = 0.5
[network]
particles = 9001
activation = "tanh"
train = ["a", "w"]
[sgd]
epsilon = 1e-5
steps = %d
[observe]
limit = false
risk_samples = 100
`

func newSite(t *testing.T, steps int, more string) *site {
	folder := t.TempDir()
	s := &site{
		t: t, file: filepath.Join(folder, "run.toml"), out: filepath.Join(folder, "out"),
		address: must(relay.FreeAddress()), token: "correct horse",
	}
	if err := os.WriteFile(s.file, fmt.Appendf(nil, experiment+more, steps), 0o666); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *site) coordinator(workers int, flags ...string) *process {
	args := []string{"run", s.file, "--out", s.out, "--listen", s.address, "--workers", fmt.Sprint(workers)}
	return start(s.t, s.token, "coordinator", append(args, flags...)...)
}

func (s *site) worker(flags ...string) *process {
	args := []string{"--coordinator", s.address, "--threads", "1"}
	return start(s.t, s.token, "worker", append(args, flags...)...)
}

func (s *site) result(name string) []byte { return must(os.ReadFile(filepath.Join(s.out, name))) }

func (s *site) sameAs(other *site, names ...string) {
	s.t.Helper()
	for _, name := range names {
		if !bytes.Equal(s.result(name), other.result(name)) {
			s.t.Errorf("%s differs", name)
		}
	}
}

// run starts the workers first, and waits for everyone to exit well.
func (s *site) run(workers int, flags ...string) *site {
	s.t.Helper()
	var all []*process
	for i := range workers {
		all = append(all, s.worker("--threads", fmt.Sprint(1+i%2)))
	}
	s.coordinator(workers, flags...).exits(0, "")
	for _, w := range all {
		w.exits(0, "the coordinator has finished")
	}
	return s
}

// checkpointed reports whether training has got as far as a checkpoint.
func (s *site) checkpointed() bool {
	return len(must(filepath.Glob(filepath.Join(s.out, "state", "checkpoint-*[0-9]")))) > 0
}
