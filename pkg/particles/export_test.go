package particles

// Economise makes a shard keep as little as one that is far too large for the cache.
func (s *Shard) Economise(keepsZ bool) {
	for _, p := range s.parts {
		p.policy = policy{keepsZ: p.keepsZ && keepsZ, fetches: true}
	}
}
