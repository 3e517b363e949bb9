// Command regress times `coordinator regress` beside scikit-learn's SGDRegressor, in turns on one file.
//
//	go run ./bench/regress --rows 10000000 --features 10
package main

import (
	"bufio"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

	"github.com/meanfield/meanfield/internal/regress"
	"github.com/meanfield/meanfield/internal/table"
)

//go:embed peer.py
var peerSource string

type benchmark struct {
	Rows        int     `default:"1000000" help:"Rows of the table."`
	Features    int     `default:"10" help:"Features of the table."`
	Correlation float64 `default:"0.5" help:"Correlation between any two features."`
	Rounds      int     `default:"3" help:"Turns that each side takes."`
	Python      string  `default:"python3" help:"A Python with pandas and scikit-learn."`

	regress.Options
}

// timing is one side's turn.
type timing struct {
	Load, Fit float64 // seconds
	Excess    float64 // the mean squared error over the least, minus 1
	Setting   string
}

func main() {
	var b benchmark
	command := kong.Parse(&b)
	command.FatalIfErrorf(b.run())
}

func (b *benchmark) run() error {
	dir, err := os.MkdirTemp("", "regress")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "table.csv")
	if err := b.generate(path); err != nil {
		return err
	}
	fmt.Printf("%d rows, %d features, correlation %g\n", b.Rows, b.Features, b.Correlation)
	for range b.Rounds {
		ours, least, err := b.ours(path)
		if err != nil {
			return err
		}
		debug.FreeOSMemory() // the next turn starts as cold as a new process
		peer, err := b.peer(path, least)
		if err != nil {
			return err
		}
		for _, t := range []timing{ours, peer} {
			fmt.Printf("  load %7.3f s   fit %7.3f s   excess %.1e   %s\n", t.Load, t.Fit, t.Excess, t.Setting)
		}
		fmt.Printf("  our share of the peer's time: %.2f in all, %.2f of the fit\n",
			(ours.Load+ours.Fit)/(peer.Load+peer.Fit), ours.Fit/peer.Fit)
	}
	return nil
}

// generate writes a noisy plane over features of unlike scales, with six decimals.
func (b *benchmark) generate(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out, r := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 1))
	for j := range b.Features {
		fmt.Fprintf(out, "x%d,", j+1)
	}
	fmt.Fprintln(out, "y")
	var line []byte
	for range b.Rows {
		shared, y := math.Sqrt(b.Correlation)*r.NormFloat64(), 3+r.NormFloat64()
		line = line[:0]
		for j := range b.Features {
			x := shared + math.Sqrt(1-b.Correlation)*r.NormFloat64()
			y += float64(j%5-1) * x
			line = append(strconv.AppendFloat(line, (x+1)*math.Pow10(j%3), 'f', 6, 64), ',')
		}
		_, _ = out.Write(append(strconv.AppendFloat(line, y, 'f', 6, 64), '\n')) // Flush reports it
	}
	return errors.Join(out.Flush(), file.Close())
}

// ours times what the command does. Its fit includes the exact one.
func (b *benchmark) ours(path string) (t timing, least float64, err error) {
	start := time.Now()
	data, err := table.Read(path, table.Columns{})
	if err != nil {
		return t, 0, err
	}
	loaded := time.Now()
	problem, err := regress.NewProblem(data, b.Options)
	if err != nil {
		return t, 0, err
	}
	r, err := problem.Solve(context.Background())
	if err != nil {
		return t, 0, err
	}
	t = timing{loaded.Sub(start).Seconds(), time.Since(loaded).Seconds(), r.Fit.MSE/r.Exact.MSE - 1,
		"meanfield, " + string(b.Method)}
	return t, r.Exact.MSE, nil
}

func (b *benchmark) peer(path string, least float64) (t timing, err error) {
	command := exec.Command(b.Python, "-c", peerSource, path, fmt.Sprint(least), fmt.Sprint(b.Tolerance))
	command.Stderr = os.Stderr
	printed, err := command.Output()
	if err != nil {
		return t, fmt.Errorf("running the peer with %s: %w", b.Python, err)
	}
	err = json.Unmarshal(printed, &t)
	return t, err
}
