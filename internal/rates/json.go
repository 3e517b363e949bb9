package rates

import (
	"encoding/json"
	"math"
	"strings"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/pkg/measure"
)

// FileName is where a sweep's rates are kept.
const FileName = "rates.json"

type object = map[string]any

// MarshalJSON writes rates.json. What could not be fitted is null, with a note that says why.
func (s *Sweep) MarshalJSON() ([]byte, error) {
	all := object{"runs": object{"planned": s.Planned, "finished": s.Finished, "diverged": s.Diverged}}
	for _, d := range s.Distances {
		entry := object{}
		if len(s.Groups) == 1 {
			entry = s.Groups[0].describe(d)
		} else {
			var groups []object
			for _, g := range s.Groups {
				if group := g.describe(d); len(group) > 0 {
					group["where"] = describeSettings(g.Where)
					groups = append(groups, group)
				}
			}
			if len(groups) > 0 {
				entry["groups"] = groups
			}
		}
		for key, slope := range s.Slopes[d.Name] {
			entry[AxisName(key)] = slope.describe(key)
		}
		name := d.Name
		if all[name] != nil { // one of the user's means is called "runs"
			name += "_gap"
		}
		all[name] = entry
	}
	return json.Marshal(all)
}

func (g *Group) describe(d Quantity) object {
	entry, fit := object{}, g.Fits[d.Name]
	for key, slope := range fit.Slopes {
		entry[AxisName(key)] = slope.describe(key)
	}
	if fit.Terms != nil {
		terms := object{"worst_miss": orNull(fit.Terms.Miss), "misses": fit.Terms.Misses}
		for term, name := range TermConstants {
			terms[name] = describeEstimate("value", fit.Terms.Terms[term])
		}
		entry["terms"] = terms
	}
	if g.Joint() {
		entry["joint"] = object{"epsilon_exponent": orNull(g.Path)}
	}
	if d.Name == observe.Coupling && g.Growth.Least > 0 {
		growth := describeEstimate("exponent", g.Growth.C)
		growth["least_constant"] = orNull(g.Growth.Least)
		if !g.Growth.C.Known() {
			growth["note"] = "the growth is not exponential, or there are too few times to tell"
		}
		entry["growth"] = growth
	}
	return entry
}

func (s Slope) describe(key string) object {
	entry := describeEstimate("slope", s.Estimate)
	entry["points"] = len(s.Cells)
	if IsRateKey(key) {
		entry["dominant"] = s.Dominant
	}
	if len(s.Notes) > 0 {
		entry["note"] = strings.Join(s.Notes, "; ")
	}
	return entry
}

func describeEstimate(name string, e measure.Estimate) object {
	return object{name: orNull(e.Value), "low": orNull(e.Low), "high": orNull(e.High)}
}

func describeSettings(settings []Setting) object {
	where := object{}
	for _, s := range settings {
		where[s.Key] = s.Text
		if s.Numeric {
			where[s.Key] = s.Number
		}
	}
	return where
}

// AxisName is what rates.json calls a swept key.
func AxisName(key string) string {
	if IsRateKey(key) {
		_, name, _ := strings.Cut(key, ".")
		return name
	}
	return key
}

func orNull(x float64) any {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return x
}
