package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// sameRequest is how long further signals count as the first. timeout(1) sends two, and a batch system signals
// both this process and its parent, which may pass the signal on.
const sameRequest = time.Second

// watchForStop returns a context that ends when an orderly stop is asked for, and the standard error to write to.
// Ctrl-C or SIGTERM kills if it comes a second time.
func watchForStop() (context.Context, io.Writer) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	signalled, _ := signal.NotifyContext(context.Background(), signals...) // it lasts as long as the process
	context.AfterFunc(signalled, func() {
		time.Sleep(sameRequest)
		signal.Reset(os.Interrupt, syscall.SIGTERM)
	})
	info, err := os.Stderr.Stat()
	if err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return signalled, os.Stderr
	}
	// The reader of the progress may end first, as tee does on a hangup. SIGPIPE would then kill before the checkpoint.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := context.WithCancel(signalled)
	return ctx, pipe{os.Stderr, stop}
}

// pipe calls broken when it finds that its reader has gone.
type pipe struct {
	io.Writer
	broken func()
}

func (p pipe) Write(text []byte) (int, error) {
	n, err := p.Writer.Write(text)
	if errors.Is(err, syscall.EPIPE) {
		p.broken()
	}
	return n, err
}
