// Package machine says what this process may use.
package machine

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Memory is the bytes that this process may use: the machine's, or the container's limit if lower.
// It is the largest int64 where the system does not say.
func Memory() int64 {
	least := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if bytes, err := provider(); err == nil {
			least = min(least, bytes)
		}
	}
	return int64(least)
}
