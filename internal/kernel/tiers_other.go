//go:build purego || !(amd64 || arm64)

package kernel

func vectorTiers() []*Set { return nil }
