// Package live serves the report of a run while it is under way, with Prometheus metrics.
package live

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/store"
)

// Snapshot is the state of the coordinator at one moment.
type Snapshot struct {
	Results             *store.Results // nil until there are any
	Phase               string         // such as "training"
	Steps, PlannedSteps int64          // over all runs
	StepsPerSecond      float64
	Workers             []Worker
}

// Worker is one process that computes.
type Worker struct {
	Name, Kernel             string
	Threads, Particles, Runs int
}

// Server serves the page at / and the metrics at /metrics.
type Server struct {
	snapshot func() Snapshot
	http     http.Server
	address  *net.TCPAddr

	mutex   sync.Mutex
	drawing *figure.Drawing
	stale   time.Time
}

// Serve listens on HOST:PORT, or on loopback if given only a port, until Close.
// It calls snapshot from other goroutines, and only reads what that returns.
func Serve(address string, snapshot func() Snapshot) (*Server, error) {
	listener, err := net.Listen("tcp", withHost(address))
	if err != nil {
		return nil, fmt.Errorf("--http %s: %w", address, err)
	}
	s := &Server{snapshot: snapshot, address: listener.Addr().(*net.TCPAddr)}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", s.servePage)
	routes.Handle("GET /metrics", metricsHandler(snapshot))
	s.http.Handler = s.localNamesOnly(routes)
	s.http.ReadHeaderTimeout, s.http.IdleTimeout = 10*time.Second, time.Minute
	go func() { _ = s.http.Serve(listener) }() // it ends with Close, and a run never depends on it
	return s, nil
}

func withHost(address string) string {
	port := strings.TrimPrefix(address, ":")
	if _, err := strconv.Atoi(port); err == nil {
		return "127.0.0.1:" + port
	}
	return address
}

// URL is where a browser finds the page.
func (s *Server) URL() string {
	if s.address.IP.IsUnspecified() {
		return fmt.Sprintf("http://localhost:%d/", s.address.Port)
	}
	return "http://" + s.address.String() + "/"
}

// Close lets the requests under way finish, briefly, and stops.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if err := s.http.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return s.http.Close()
}

// localNamesOnly keeps a server on loopback private. A site that the user visits could otherwise
// point its own name at 127.0.0.1 and read the results through the browser.
func (s *Server) localNamesOnly(next http.Handler) http.Handler {
	if !s.address.IP.IsLoopback() {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			host = strings.Trim(r.Host, "[]")
		}
		if _, err := netip.ParseAddr(host); err != nil && !strings.EqualFold(host, "localhost") {
			http.Error(w, "this server answers only to localhost: open "+s.URL(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) servePage(w http.ResponseWriter, _ *http.Request) {
	page, err := s.currentPage()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = w.Write(page) // the reader may have left
}

// currentPage always shows the present progress. It redraws the figures only after resting twenty
// times as long as the last drawing took, so that they take at most a twentieth of the time from training.
func (s *Server) currentPage() ([]byte, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	start, now := time.Now(), s.snapshot()
	if !start.Before(s.stale) {
		s.drawing = now.page().Draw()
		s.stale = time.Now().Add(20 * time.Since(start))
	}
	s.drawing.Sections[0] = now.progressSection()
	return s.drawing.HTML()
}
