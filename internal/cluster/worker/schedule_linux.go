package worker

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// waitTurns puts the process under SCHED_BATCH, which keeps its share of the CPU but never lets it
// preempt on waking. Otherwise a worker on the coordinator's machine takes the coordinator's core
// while the others still wait for their orders. It only saves time, so failures are ignored.
func waitTurns() {
	threads, _ := os.ReadDir("/proc/self/task") // later threads inherit the policy
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		if attributes, err := unix.SchedGetAttr(id, 0); err == nil && attributes.Policy == unix.SCHED_NORMAL {
			_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_BATCH, Nice: attributes.Nice}, 0)
		}
	}
}
