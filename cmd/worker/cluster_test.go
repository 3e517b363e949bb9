//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/meanfield/meanfield/internal/cluster/relay"
)

const short = 2_000 // steps

func TestTheBitsDoNotDependOnTheNumberOfWorkers(t *testing.T) {
	t.Parallel()
	alone := newSite(t, short, "").run(1)
	for _, workers := range []int{2, 3, 7} {
		newSite(t, short, "").run(workers).sameAs(alone, "particles.npy", "trajectory.csv")
	}
}

func TestASweepOnWorkersHasTheEmbeddedBits(t *testing.T) {
	t.Parallel()
	const sweep = "[sweep]\n\"network.particles\" = [10, 300]\nseed = [1, 2, 3]\n"
	embedded := newSite(t, short, sweep)
	start(t, "", "coordinator", "run", embedded.file, "--out", embedded.out).exits(0, "")
	newSite(t, short, sweep).run(2).sameAs(embedded, "sweep.csv")
}

func TestStrangersAndOtherVersionsAreRefused(t *testing.T) {
	t.Parallel()
	build("v2.0.0", filepath.Join(binaries, "newer"), ".")
	s := newSite(t, short, "")
	coordinator := s.coordinator(1)
	for _, token := range []string{"wrong", ""} {
		start(t, token, "worker", "--coordinator", s.address).exits(1, "MEANFIELD_TOKEN")
	}
	start(t, s.token, "newer", "--coordinator", s.address).exits(1, "the worker is v2.0.0")
	start(t, s.token, "worker", "--probe", s.address).exits(0, "")
	start(t, "wrong", "worker", "--probe", s.address).exits(1, "MEANFIELD_TOKEN")

	welcome := s.worker()
	coordinator.exits(0, "the versions differ")
	welcome.exits(0, "")
	written := coordinator.said() + welcome.said() + string(s.result("summary.json")) + string(s.result("report.html"))
	if strings.Contains(written, s.token) {
		t.Error("the token has leaked")
	}
}

func TestWithNoSetUpOnlyTheSameUserJoins(t *testing.T) {
	t.Parallel()
	s := newSite(t, short, "")
	s.token = ""
	coordinator := s.coordinator(1)
	stranger := exec.Command("env", "HOME="+t.TempDir(), filepath.Join(binaries, "worker"), "--coordinator", s.address)
	startCommand(t, "", stranger).exits(1, "different tokens")
	s.worker().exits(0, "")
	coordinator.exits(0, "refused a connection")
}

func TestAShortTokenStaysOnLoopback(t *testing.T) {
	t.Parallel()
	s := newSite(t, short, "")
	s.token = "a"
	s.coordinator(1, "--listen", ":0").exits(2, "at least 16 characters")
	s.worker("--health", ":0").exits(2, "at least 16 characters")
}

func TestAWorkerIsHealthyOnlyInACluster(t *testing.T) {
	t.Parallel()
	s, health := newSite(t, short, ""), must(relay.FreeAddress())
	w := s.worker("--health", health)
	w.says(1, "waiting for the coordinator")
	start(t, s.token, "worker", "--probe", health).exits(1, "no coordinator")
	s.coordinator(2)
	w.says(1, "joined")
	start(t, s.token, "worker", "--probe", health).exits(0, "")
}

func TestTheCommandLine(t *testing.T) {
	t.Parallel()
	s := newSite(t, short, "")
	start(t, "", "worker", "--version").exits(0, "v1.0.0")
	start(t, "", "worker", "--help").exits(0, "Example")
	start(t, "", "worker").exits(2, "--coordinator")
	s.worker("--coordinator", "localhost").exits(2, "HOST:PORT")
	s.worker("--threads=-1").exits(2, "--threads")
	s.worker("--device", "cuda", "--card", "1000").exits(2, "--device cuda: ")
	s.worker("--card", "1").exits(2, "--card needs")
	s.worker("--give-up", "50ms").exits(1, "no coordinator")
}

func TestALargeTableGivesTheEmbeddedBitsAtTheSameWindow(t *testing.T) {
	t.Parallel()
	var rows strings.Builder
	rows.WriteString("u,v,y\n")
	for i := range 300_000 { // more than gRPC's default limit on a message
		fmt.Fprintf(&rows, "%g,%g,%g\n", float64(i%17)/17, float64(i%5)/5, float64(i%3))
	}
	var sites []*site
	for range 2 {
		s := newSite(t, short, "")
		data := "[data]\nkind = \"file\"\npath = \"rows.csv\"\ntarget = \"y\"\n"
		_, rest, _ := strings.Cut(fmt.Sprintf(experiment, 200), "[network]")
		if err := errors.Join(os.WriteFile(s.file, []byte(data+"[network]"+rest), 0o666),
			os.WriteFile(filepath.Join(filepath.Dir(s.file), "rows.csv"), []byte(rows.String()), 0o666)); err != nil {
			t.Fatal(err)
		}
		sites = append(sites, s)
	}
	start(t, "", "coordinator", "run", sites[0].file, "--out", sites[0].out, "--window", "16").exits(0, "")
	sites[1].worker()
	sites[1].worker()
	sites[1].coordinator(2, "--window", "16").exits(0, "")
	sites[1].sameAs(sites[0], "particles.npy", "trajectory.csv")
}

func TestEverySettingGivesTheEmbeddedBitsAtTheSameWindow(t *testing.T) {
	t.Parallel()
	flags := []string{"--window", "12"}
	for _, setting := range []string{
		"network.particles=3000", "network.activation=gelu(z)", "network.loss=logistic", "network.output_scale=2",
		"network.sphere=1", "init.mirror=true", "init.seed=3", "data.seed=4", "sgd.rates={a=0.1}",
		"sgd.temperature=0.01/(1+t)", `observe.particle_means={overlap="w1^2"}`,
		`observe.data_means={moment="prediction*x1"}`,
	} {
		flags = append(flags, "--set", setting)
	}
	embedded, s := newSite(t, 120, ""), newSite(t, 120, "")
	start(t, "", "coordinator", append([]string{"run", embedded.file, "--out", embedded.out}, flags...)...).exits(0, "")
	for range 3 {
		s.worker()
	}
	s.coordinator(3, flags...).exits(0, "")
	s.sameAs(embedded, "particles.npy", "trajectory.csv")
}
