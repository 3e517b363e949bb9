package rates

import (
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/store"
)

// The swept keys in which the theorem gives a rate.
const (
	ParticlesKey = "network.particles"
	EpsilonKey   = "sgd.epsilon"
)

// IsRateKey reports whether a key is N or ε, in which the theorem gives a rate.
func IsRateKey(key string) bool { return key == ParticlesKey || key == EpsilonKey }

var seedKeys = []string{"seed", "data.seed", "init.seed", "data.rows_seed"}

// IsSeed reports whether a key only decides random draws.
func IsSeed(key string) bool { return slices.Contains(seedKeys, key) }

// Setting is the value of a swept key.
type Setting struct {
	Key string
	// Leader is the key against which results are drawn, out of those that are swept together with this one. For a key
	// that is swept by itself, it is that key.
	Leader string
	store.Value
	Axis *store.Axis // all the key's values; nil for a setting that is only a name
}

// Settings lists a run's values of the swept keys that take more than one.
func Settings(axes []store.Axis, run *store.Run) []Setting {
	var settings []Setting
	first := 0 // of the keys that move together with the latest
	for k, axis := range axes {
		if len(axis.Values) < 2 {
			continue
		}
		if !axis.Follows {
			first = len(settings)
		}
		settings = append(settings, Setting{Key: axis.Key, Value: run.Values[k], Axis: &axes[k]})
		together := settings[first:]
		leader := slices.MinFunc(together, func(a, b Setting) int { return a.precedence() - b.precedence() })
		for i := range together {
			together[i].Leader = leader.Key
		}
	}
	return settings
}

// precedence orders the keys that are swept together: N, then ε, then other numbers, then text, and seeds last.
func (s Setting) precedence() int {
	return slices.Index([]bool{
		s.Key == ParticlesKey, s.Key == EpsilonKey && s.Numeric, s.Numeric && !IsSeed(s.Key), !IsSeed(s.Key), true,
	}, true)
}

// withoutSeed removes the seed that is averaged over, and returns its value as text. If several seeds are crossed it
// removes only one, because runs that share a start or their samples are not independent.
func withoutSeed(settings []Setting) (rest []Setting, seed string) {
	for _, key := range seedKeys {
		isSeed := func(s Setting) bool { return s.Leader == key }
		if slices.ContainsFunc(settings, isSeed) {
			seeds := slices.DeleteFunc(slices.Clone(settings), func(s Setting) bool { return !isSeed(s) })
			return slices.DeleteFunc(settings, isSeed), identity(seeds)
		}
	}
	return settings, ""
}

// sharesSamples reports whether a run would have the same samples with another value of the seed that is swept.
func sharesSamples(axes []store.Axis, run *store.Run) bool {
	swept := func(key string) bool {
		return slices.ContainsFunc(Settings(axes, run), func(s Setting) bool { return s.Key == key })
	}
	if swept("seed") {
		return run.Settings.Model.SampleSeed != nil
	}
	return !swept("data.seed")
}

func identity(settings []Setting) string {
	var name strings.Builder
	for _, s := range settings {
		name.WriteString(s.Key + "\x00" + s.Text + "\x00")
	}
	return name.String()
}

// numericKeys lists the leading keys that take several numbers in the cells.
func numericKeys(cells []*Cell) []string {
	var keys []string
	first := map[string]float64{}
	for _, c := range cells {
		for _, s := range c.Settings {
			if !s.Numeric || s.Leader != s.Key || IsSeed(s.Key) || slices.Contains(keys, s.Key) {
				continue
			}
			if earlier, seen := first[s.Key]; seen && earlier != s.Number {
				keys = append(keys, s.Key)
			}
			first[s.Key] = s.Number
		}
	}
	slices.Sort(keys)
	return keys
}
