//go:build unix

package crash

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestAPanicOnAnyGoroutineIsNotTakenForBadInput(t *testing.T) {
	const inChild = "MEANFIELD_TEST_PANIC"
	if os.Getenv(inChild) != "" {
		BySignal()
		go panic("a bug")
		select {}
	}
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), inChild+"=1")
	said, _ := child.CombinedOutput()
	status := child.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signal() != syscall.SIGABRT || !strings.Contains(string(said), "panic: a bug") {
		t.Errorf("the child ended with %v, saying:\n%s", child.ProcessState, said)
	}
}
