package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/migrate"
	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/study"
)

const maxThreads = 4096

type threadsFlag struct {
	Threads int `placeholder:"T" help:"Threads to compute on. By default, all that the process may use."`
}

func (f threadsFlag) threads() (int, error) {
	if f.Threads < 0 || f.Threads > maxThreads {
		return 0, badInput{fmt.Errorf("--threads must be from 1 to %d", maxThreads)}
	}
	return cmp.Or(f.Threads, runtime.GOMAXPROCS(0)), nil
}

// experimentFlags are shared by the commands that take an experiment file.
type experimentFlags struct {
	File string   `arg:"" help:"The experiment, in TOML; - is standard input."`
	Out  string   `placeholder:"DIR" help:"The folder for the results."`
	Set  []string `sep:"none" placeholder:"KEY=VALUE" help:"Override one key of the file. May be repeated."`
	threadsFlag
}

func (f *experimentFlags) load(meter *progress.Meter) (*experiment.Experiment, study.Options, error) {
	threads, err := f.threads()
	options := study.Options{Threads: threads, Log: progress.NewLogger(meter)}
	if err != nil {
		return nil, options, err
	}
	e, err := experiment.Load(f.File, f.Set, migrate.TableFallbacks(f.Out)...)
	if err != nil {
		return nil, options, badInput{err}
	}
	for _, note := range e.Notes {
		options.Log.Info(note)
	}
	return e, options, nil
}

// carryOut runs a study under the meter, and prints its answer.
func (f *experimentFlags) carryOut(ctx context.Context, s *study.Study, meter *progress.Meter, out console) error {
	if s.Complete() {
		fmt.Fprintf(out.stdout, "%s is finished already; there is nothing to do.\n", f.Out)
		printAnswer(out, nil, f.Out)
		return s.Verdict()
	}
	stop := meter.Watch(s.Status)
	answer, err := s.Run(ctx)
	stop()
	if errors.Is(err, context.Canceled) {
		return fmt.Errorf("interrupted; the same command resumes %s", f.Out)
	} else if err != nil {
		return err
	}
	printAnswer(out, answer, f.Out)
	return s.Verdict()
}

func printAnswer(out console, answer []string, dir string) {
	for _, line := range answer {
		fmt.Fprintln(out.stdout, line)
	}
	fmt.Fprintln(out.stdout, "Report:", filepath.Join(dir, figure.PageFile))
}
