package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
)

var (
	highWater     = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	plannedMemory = regexp.MustCompile(`and (\S+ \S+) of memory`)
)

// peakOf runs the program, and watches its memory. What the system reports at its exit would count this process's too.
func (w workspace) peakOf(args ...string) (bytes float64, printed string) {
	w.Helper()
	var output strings.Builder
	command := exec.Command("coordinator", append(args, "--threads=2")...)
	command.Dir, command.Stdout = w.dir, &output
	w.check(command.Start())
	done := make(chan error)
	go func() { done <- command.Wait() }()
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid)) // it is gone at the end
		if found := highWater.FindSubmatch(status); found != nil {
			bytes = w.bytesIn(string(found[1]) + " KiB")
		}
		select {
		case err := <-done:
			w.check(err)
			return bytes, output.String()
		case <-time.After(time.Millisecond):
		}
	}
}

func (w workspace) bytesIn(size string) float64 {
	w.Helper()
	bytes, err := humanize.ParseBytes(size)
	w.check(err)
	return float64(bytes)
}

func TestDryRunKnowsTheMemory(t *testing.T) {
	const rows, columns = 1_000_000, 20
	w := newWorkspace(t)
	features := strings.Repeat("1,", columns-1)
	w.write("large.csv", strings.Repeat(features+"2\n"+features+"3\n", rows/2))
	const small = `
		network = { particles = 8, activation = "tanh" }
		sgd = { epsilon = 0.01, steps = 200 }
		observe = { limit = false, risk_samples = 10, times = [%s] }`
	count := func(n int, unit float64) (list string) {
		for i := range n {
			list += fmt.Sprint(float64(i)*unit, ",")
		}
		return list
	}
	file := `data = { kind = "file", path = "%s" }` + small
	w.write("few.toml", fmt.Sprintf(file, "rows.csv", ""))
	w.write("table.toml", fmt.Sprintf(file, "large.csv", ""))
	w.write("records.toml", fmt.Sprintf(file+"\nsweep.seed = [%s]", "rows.csv", count(200, 0.01), count(400, 1)))

	peaks := map[string]float64{}
	for _, name := range []string{"few", "table", "records"} {
		peaks[name], _ = w.peakOf("run", name+".toml", "--out", name)
		_, plan := w.peakOf("run", name+".toml", "--dry-run")
		planned := w.bytesIn(plannedMemory.FindStringSubmatch(plan)[1])
		t.Logf("%s: planned %.3g bytes, and took %.3g", name, planned, peaks[name])
		if name != "few" && math.Abs(planned/peaks[name]-1) > 1.0/3 {
			t.Errorf("%s is planned badly", name)
		}
	}
	if share := (peaks["table"] - peaks["few"]) / (8 * rows * columns); share > 1.3 {
		t.Errorf("a table takes %.2f times its size", share)
	}
}
