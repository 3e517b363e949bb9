package worker

import (
	"crypto/sha256"
	"fmt"
	"math"
	"os"
	"regexp"

	"github.com/KimMachineGun/automemlimit/memlimit"

	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// slurmTask is where the control groups of a Slurm job's tasks differ. Their limit is the job's.
var slurmTask = regexp.MustCompile(`/task_\d+`)

// sharedMemory lists the limits that other workers may be under too: the machine's, and the control group's.
func sharedMemory() (shared []*pb.SharedMemory) {
	add := func(name string, limit memlimit.Provider) {
		if bytes, err := limit(); err == nil {
			shared = append(shared, &pb.SharedMemory{Id: memoryID(name), Bytes: int64(min(bytes, math.MaxInt64))})
		}
	}
	// Where these files are missing, so are control groups.
	groups, _ := os.ReadFile("/proc/self/cgroup")
	namespace, _ := os.Readlink("/proc/self/ns/cgroup")
	add(namespace+slurmTask.ReplaceAllString(string(groups), ""), memlimit.FromCgroup)
	add("machine", memlimit.FromSystem)
	return shared
}

// memoryID identifies some memory of this machine. On Linux it goes by the running kernel, since
// containers have host names of their own.
func memoryID(name string) string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	machine := string(boot)
	if err != nil {
		machine, _ = os.Hostname()
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(machine+name)))
}
