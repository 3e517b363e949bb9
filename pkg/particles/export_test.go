package particles

import "github.com/meanfield/meanfield/internal/engine/layout"

// Economise makes a shard keep as little as one that is far too large for the cache.
func (s *Shard) Economise(keepsZ bool) {
	for _, p := range s.parts {
		p.Policy = layout.Policy{KeepsZ: p.KeepsZ && keepsZ, Fetches: true}
	}
}
