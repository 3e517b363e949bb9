//go:build unix

package crash

import "syscall"

// forbidCoreFiles spares the disk a copy of the particles and of the token.
func forbidCoreFiles() {
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // lowering a limit cannot fail
}
