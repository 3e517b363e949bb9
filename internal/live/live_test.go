package live

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/meanfield/meanfield/internal/rates/synthetic"
)

func serve(t *testing.T, address string, s Snapshot) *Server {
	t.Helper()
	server, err := Serve(address, func() Snapshot { return s })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}

// expect fetches a path, under another host name if one is given.
func expect(t *testing.T, s *Server, host, path string, status int, texts ...string) {
	t.Helper()
	request, err := http.NewRequest(http.MethodGet, s.URL()+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Host = host
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != status {
		t.Fatalf("/%s: status %d, error %v", path, reply.StatusCode, err)
	}
	for _, text := range texts {
		if !strings.Contains(string(body), text) {
			t.Errorf("/%s lacks %q", path, text)
		}
	}
}

func TestPageAndMetrics(t *testing.T) {
	s := serve(t, "0", Snapshot{
		Results: synthetic.Run(3), Phase: "training", Steps: 400, PlannedSteps: 1000, StepsPerSecond: 5,
		Workers: []Worker{{Name: "<b>", Threads: 2, Particles: 120}, {Name: "<b>", Threads: 1, Particles: 80},
			{Name: "\xff"}},
	})
	expect(t, s, "", "", http.StatusOK, "400 of 1000 (40%)", "2m0s", "<td>&lt;b&gt;</td>", "Risk against time")
	expect(t, s, "", "metrics", http.StatusOK, "\nmeanfield_steps_total 400\n", "\nmeanfield_workers 3\n",
		"\nmeanfield_risk 0.36",
		`meanfield_worker_particles{worker="<b>"} 200`, `meanfield_runs{status="finished"} 1`,
		`meanfield_distance{distance="coupling"} 0.09`)
	expect(t, s, "", "experiment.toml", http.StatusNotFound)
}

func TestTheProgressNeverWaitsForARedrawing(t *testing.T) {
	var steps atomic.Int64
	results := synthetic.Run(3)
	s, err := Serve("0", func() Snapshot { return Snapshot{Results: results, Steps: steps.Add(1), PlannedSteps: 100} })
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	expect(t, s, "", "", http.StatusOK, "1 of 100 (1%)", "Risk against time")
	expect(t, s, "", "", http.StatusOK, "2 of 100 (2%)", "Risk against time")
}

func TestBeforeThereAreResults(t *testing.T) {
	s := serve(t, "0", Snapshot{Phase: "waiting for workers"})
	expect(t, s, "", "", http.StatusOK, "waiting for workers", "No worker is connected")
	expect(t, s, "", "metrics", http.StatusOK, "\nmeanfield_workers 0\n")
}

func TestAPortAloneStaysPrivate(t *testing.T) {
	for _, address := range []string{"0", ":0"} {
		s := serve(t, address, Snapshot{})
		if !s.address.IP.IsLoopback() {
			t.Errorf("--http %s listens on %v", address, s.address)
		}
		expect(t, s, "localhost:8080", "", http.StatusOK)
		expect(t, s, "elsewhere.invalid", "", http.StatusForbidden)
	}
}

func TestBadAddressesAreNamed(t *testing.T) {
	for _, address := range []string{serve(t, "0", Snapshot{}).address.String(), "99999", "127.0.0.1"} {
		if _, err := Serve(address, nil); err == nil || !strings.Contains(err.Error(), "--http "+address) {
			t.Errorf("--http %s: %v", address, err)
		}
	}
}
