package secure

import (
	"time"

	"golang.org/x/sys/unix"
)

// resendAfter is added to the round trip. It is over one tick of the slowest kernel clock, as Linux demands.
const resendAfter = 12 * time.Millisecond

// resendSoon shortens the 200 ms for which TCP waits before it repeats a lone packet. Most orders and replies
// are one packet, and every worker waits for the one that was lost. It only saves time, and Linux before
// 6.15 refuses it, so failures are ignored.
func resendSoon(fd uintptr) {
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_RTO_MIN_US, int(resendAfter.Microseconds()))
}

// yieldIfSilent reports whether the socket has nothing to read, and then lets other processes run.
func yieldIfSilent(fd uintptr) bool {
	waiting, err := unix.IoctlGetInt(int(fd), unix.SIOCINQ)
	if waiting > 0 || err != nil {
		return false
	}
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // it cannot fail
	return true
}
