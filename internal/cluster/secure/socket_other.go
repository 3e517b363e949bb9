//go:build !linux

package secure

func resendSoon(uintptr) {}

func yieldIfSilent(uintptr) bool { return false }
