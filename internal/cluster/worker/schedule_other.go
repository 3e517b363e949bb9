//go:build !linux

package worker

func waitTurns() {}
