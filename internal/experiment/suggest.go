package experiment

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

func unknownKey(key, where string) error {
	inside := keysOfTable(key)
	if len(inside) > 0 {
		return &Error{where, key, "is a table of keys, such as " + inside[0] + ", and takes no value of its own"}
	}
	key = abridge(key)
	meant, found := closeKey(key)
	if found {
		return &Error{where, key, "unknown key; did you mean " + meant + "?"}
	}
	table, _ := splitKey(key)
	inside = keysOfTable(table)
	if len(inside) == 0 {
		return &Error{where, key, "unknown key"}
	}
	for i := range inside {
		inside[i] = strings.TrimPrefix(inside[i], table+".")
	}
	return &Error{where, key, "unknown key; the keys of [" + table + "] are " + strings.Join(inside, ", ")}
}

func keysOfTable(table string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !strings.HasPrefix(key, table+".") })
}

// splitKey cuts a key at its last dot.
func splitKey(key string) (table, name string) {
	dot := strings.LastIndexByte(key, '.')
	return key[:max(dot, 0)], key[dot+1:]
}

// closeKey finds the key that was meant, whether it was misspelt or put in the wrong table.
func closeKey(key string) (meant string, found bool) {
	const nameWeight = 3 // the name counts for more than its table
	key = strings.ToLower(key)
	var least int
	for _, known := range keys {
		typed := key
		if (known == particleMeans || known == dataMeans) && strings.Count(key, ".") > 1 {
			typed, _ = splitKey(key) // the user's own name follows
		}
		_, typedName := splitKey(typed)
		_, knownName := splitKey(known)
		if !alike(typedName, knownName) {
			continue
		}
		distance := levenshtein.ComputeDistance(typed, known) +
			nameWeight*levenshtein.ComputeDistance(typedName, knownName)
		if !found || distance < least {
			meant, found, least = known, true, distance
		}
	}
	return meant, found
}

// alike says whether two names differ in at most a third of their letters, or only in the order of the letters, or
// whether one is short for the other, as batch is for batch_size.
func alike(short, long string) bool {
	const leastAbbreviation = 3
	if len(short) > len(long) {
		short, long = long, short
	}
	sorted := func(name string) []byte { return slices.Sorted(slices.Values([]byte(name))) }
	misspelt := 3*levenshtein.ComputeDistance(short, long) <= len(long) || slices.Equal(sorted(short), sorted(long))
	abbreviated := strings.HasPrefix(long, short) || strings.HasSuffix(long, "_"+short)
	return misspelt || abbreviated && len(short) >= leastAbbreviation
}
