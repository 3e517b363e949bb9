package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/cluster"
	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/study"
)

// clusterFlags put a run on workers.
type clusterFlags struct {
	Listen  string        `placeholder:"HOST:PORT" help:"Compute on workers that join here, and hold the same token: MEANFIELD_TOKEN, or else the file ~/.meanfield/token."`
	Workers int           `placeholder:"K" help:"With --listen, wait for K workers before starting (default 1)."`
	Wait    time.Duration `placeholder:"5m" help:"Expect the K workers for this long: then start with fewer, and until then stay to dismiss them."`
}

func (f *clusterFlags) checkCluster() error {
	switch {
	case f.Workers < 0 || f.Wait < 0:
		return errors.New("--workers and --wait cannot be negative")
	case f.Workers > 0 && f.Listen == "":
		return errors.New("--workers needs --listen")
	case f.Wait > 0 && f.Listen == "":
		return errors.New("--wait needs --listen")
	}
	return nil
}

// listen opens the port, if there is to be one. That comes before anything that can fail, so that the
// workers hear how the command ends.
func (c *runCmd) listen(log *zap.Logger) (*study.Cluster, error) {
	if c.Listen == "" || c.DryRun {
		return &study.Cluster{}, nil
	}
	pool, err := c.openPool(c.Out, log)
	if err != nil {
		return nil, badInput{err}
	}
	return &study.Cluster{Pool: pool}, nil
}

func (f *clusterFlags) openPool(scratch string, log *zap.Logger) (*cluster.Pool, error) {
	return cluster.Listen(cluster.Config{
		Address: f.Listen, Scratch: scratch, Log: log, Quorum: max(f.Workers, 1), Patience: f.Wait,
	})
}

// refuseCommandLine tells the workers of a fault in the flags, if the cluster's own flags can be read.
func refuseCommandLine(args []string, cause error, out console) {
	var own []string
	for i, arg := range args {
		previous := args[max(i-1, 0)]
		name, _, _ := strings.Cut(arg, "=")
		if isClusterFlag(name) || isClusterFlag(previous) {
			own = append(own, arg)
		}
	}
	var flags clusterFlags
	_, err := kong.Must(&flags).Parse(own)
	if err != nil || flags.Listen == "" || args[0] != "run" || slices.Contains(args, "--dry-run") {
		return
	}
	if pool, err := flags.openPool("", progress.NewLogger(out.stderr)); err == nil {
		pool.Refuse(cause)
	}
}

func isClusterFlag(name string) bool {
	return name == "--listen" || name == "--workers" || name == "--wait"
}

// hangUp lets the workers go only if the same command would have no use for them. The study may be nil.
func hangUp(remote *study.Cluster, s *study.Study, err error) {
	switch {
	case remote.Pool == nil:
	case exitStatus(err) == exitBadInput:
		remote.Refuse(err)
	case s != nil && s.Complete():
		remote.Finish()
	default:
		remote.Close()
	}
}
