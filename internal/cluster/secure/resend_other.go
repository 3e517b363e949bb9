//go:build !linux

package secure

import "net"

func resendSoon(*net.TCPConn) {}
