//go:build !linux

package team

func yieldCore() {}
