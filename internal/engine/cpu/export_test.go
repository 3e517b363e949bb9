package cpu

import "github.com/meanfield/meanfield/internal/engine/layout"

// Economise makes a shard keep as little as one that is far too large for the cache.
func (s *Shard) Economise(keepsZ bool) {
	for _, p := range s.parts {
		p.policy = layout.Policy{KeepsZ: p.policy.KeepsZ && keepsZ, Fetches: true}
	}
}
