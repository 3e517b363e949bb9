// Package crash keeps a bug from looking like bad input.
package crash

import (
	"os"
	"runtime/debug"
)

// BySignal makes a panic on any goroutine, or a fatal error of the runtime, end the process by SIGABRT.
// Go's own status for those is 2, which here means that trying again is useless.
//
// No signal of its own can end process 1, so a container needs an init process.
func BySignal() {
	if os.Getenv("GOTRACEBACK") != "crash" {
		forbidCoreFiles()
	}
	debug.SetTraceback("crash")
}
