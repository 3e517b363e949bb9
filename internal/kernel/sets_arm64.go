//go:build !purego

package kernel

func vectorSets() []*Set { return []*Set{&neon} }
