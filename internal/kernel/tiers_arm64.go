//go:build !purego

package kernel

func vectorTiers() []*Set { return []*Set{&neon} }
