// Command worker holds particles for a coordinator.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/meanfield/meanfield/internal/cluster/secure"
	"github.com/meanfield/meanfield/internal/cluster/worker"
	"github.com/meanfield/meanfield/internal/crash"
	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/version"
)

const description = `Joins a coordinator, works, and exits 0 when the coordinator finishes.

It may start first, and it waits for a coordinator that stops or fails to come back. If the coordinator refuses its
input, the worker exits 3.

Both must hold the same token: MEANFIELD_TOKEN, or else the file ~/.meanfield/token, which is made on first use.

Example:

	coordinator run isotropic.toml --out results --listen 127.0.0.1:7070 --workers 1 &
	worker --coordinator 127.0.0.1:7070`

const (
	exitFailure  = 1
	exitBadInput = 2
	// exitDismissed differs from exitBadInput, which may be true of one machine only, as when it lacks a GPU.
	exitDismissed = 3
)

type cli struct {
	Coordinator string           `placeholder:"HOST:PORT" help:"The address that the coordinator listens on."`
	Threads     int              `placeholder:"T" help:"Threads to compute with; by default, all that the process may use."`
	GiveUp      time.Duration    `placeholder:"10m" help:"Exit 1 after this long without a coordinator; by default, never."`
	Health      string           `placeholder:"HOST:PORT" help:"Answer --probe on this address."`
	Probe       string           `placeholder:"HOST:PORT" help:"Do no work, but exit 0 if the coordinator or worker at this address is healthy."`
	Version     kong.VersionFlag `help:"Print the version."`

	worker.DeviceFlags
}

func main() {
	crash.BySignal()
	var flags cli
	parser := kong.Must(&flags, kong.Name("worker"), kong.Description(description),
		kong.Vars{"version": "meanfield " + version.String()})
	if _, err := parser.Parse(os.Args[1:]); err != nil {
		exitOn(fmt.Errorf("%w (see --help)", err), exitBadInput)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	token, err := secure.Token()
	exitOn(err, exitBadInput)
	if flags.Probe != "" {
		exitOn(worker.Probe(ctx, flags.Probe, token), exitFailure)
		return
	}
	w, err := flags.worker(token)
	exitOn(err, exitBadInput)
	err = w.Run(ctx)
	switch {
	case errors.Is(err, worker.ErrBadInput):
		exitOn(err, exitDismissed)
	case errors.Is(err, secure.ErrShortToken):
		exitOn(err, exitBadInput)
	default:
		exitOn(err, exitFailure)
	}
}

func exitOn(err error, status int) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "worker:", err)
		os.Exit(status)
	}
}

// Validate is called by kong.
func (c *cli) Validate() error {
	switch {
	case (c.Coordinator == "") == (c.Probe == ""):
		return errors.New("give --coordinator HOST:PORT, or else --probe")
	case c.Threads < 0 || c.GiveUp < 0:
		return errors.New("--threads and --give-up cannot be negative")
	}
	return c.Check()
}

func (c *cli) worker(token string) (*worker.Worker, error) {
	threads := 1
	if !c.OnGPU() {
		threads = worker.Dedicate(c.Threads)
	}
	device, err := c.Open(threads)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // the name only appears in logs
	w, err := worker.New(worker.Config{
		Coordinator: c.Coordinator, Token: token, Name: fmt.Sprintf("%s/%d", host, os.Getpid()),
		Device: device, GiveUp: c.GiveUp, Log: progress.NewLogger(os.Stderr),
	})
	if err == nil && c.Health != "" {
		err = w.ServeHealth(c.Health)
	}
	return w, err
}
