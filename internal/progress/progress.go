// Package progress shows how far work has got: as a bar on a terminal, and as plain lines elsewhere.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"
)

const (
	barInterval  = 150 * time.Millisecond
	lineInterval = 5 * time.Second
	barUnits     = 10_000
)

// Status is how far the work has got.
type Status struct {
	Phase          string
	Fraction       float64 // of the estimated cost
	Step, Steps    int64   // over all runs
	RunsDone, Runs int
	StepsPerSecond float64       // 0 until it is known
	Left           time.Duration // likewise
	Solving        bool          // training waits for a limit
	LimitError     float64       // that the solver has reached in the risk; 0 until it is known
}

// String gives the figures, without the phase.
func (s Status) String() string {
	var parts []string
	if s.Solving && s.LimitError > 0 {
		parts = append(parts, fmt.Sprintf("error %.1e", s.LimitError))
	}
	if (s.Runs > 0 || s.Fraction > 0 && s.Fraction < 1) && !s.Solving {
		parts = append(parts, fmt.Sprintf("%d%%", int(100*s.Fraction)))
	}
	if s.Runs > 1 {
		parts = append(parts, fmt.Sprintf("%d of %d runs", s.RunsDone, s.Runs))
	} else if s.Runs == 1 && s.Step > 0 && !s.Solving {
		parts = append(parts, "step "+humanize.Comma(s.Step))
	}
	if s.StepsPerSecond > 0 {
		parts = append(parts, humanize.Comma(int64(s.StepsPerSecond+0.5))+" steps/s")
	}
	if s.Left > 0 {
		parts = append(parts, s.Left.Round(time.Second).String()+" left")
	}
	return strings.Join(parts, ", ")
}

// NewLogger returns the log of the commands: plain lines from level Info up, none dropped.
func NewLogger(w io.Writer) *zap.Logger {
	config := zap.NewDevelopmentEncoderConfig()
	config.EncodeTime = zapcore.TimeEncoderOfLayout(time.TimeOnly)
	config.ConsoleSeparator = " "
	sink := zapcore.Lock(zapcore.AddSync(w))
	return zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(config), sink, zap.InfoLevel))
}

// Meter draws a Status again and again. Text written to it appears above the bar.
type Meter struct {
	mu  sync.Mutex
	out io.Writer
}

// NewMeter returns a meter that draws nothing until Watch.
func NewMeter(w io.Writer) *Meter { return &Meter{out: w} }

func (m *Meter) Write(text []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.out.Write(text)
}

func (m *Meter) redirect(w io.Writer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.out = w
}

// Watch shows what status returns, until stop is called.
func (m *Meter) Watch(status func() Status) (stop func()) {
	file, ok := m.out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		log := NewLogger(m)
		return Every(lineInterval, func() {
			s := status()
			log.Info(strings.TrimSuffix(s.Phase+": "+s.String(), ": "))
		})
	}
	screen := mpb.New(mpb.WithOutput(file), mpb.WithRefreshRate(barInterval), mpb.WithWidth(30))
	bar := screen.AddBar(0,
		mpb.PrependDecorators(decor.Any(func(decor.Statistics) string { return status().Phase })),
		mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return status().String() })))
	bar.SetTotal(barUnits, false)
	m.redirect(screen)
	stopTicking := Every(barInterval, func() { bar.SetCurrent(int64(barUnits * status().Fraction)) })
	return func() {
		stopTicking()
		m.redirect(file)
		bar.Abort(true)
		screen.Wait()
	}
}

// Every calls tick at intervals, until stop is called. No call is under way once stop returns.
func Every(interval time.Duration, tick func()) (stop func()) {
	ticker, done := time.NewTicker(interval), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				tick()
			case <-done:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		done <- struct{}{}
	}
}
