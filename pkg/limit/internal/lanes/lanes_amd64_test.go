package lanes

import "testing"

func TestNarrowerProcessors(t *testing.T) {
	defer func(avx2, avx512 bool) { hasAVX2, hasAVX512 = avx2, avx512 }(hasAVX2, hasAVX512)
	hasAVX512 = false
	compareWithTwins(t)
	hasAVX2 = false
	compareWithTwins(t)
}
