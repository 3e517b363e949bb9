//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func vectorSets() (tiers []*Set) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512BW {
		tiers = append(tiers, &avx512)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		tiers = append(tiers, &avx2)
	}
	return tiers
}
