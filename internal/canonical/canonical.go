// Package canonical names a value by what it holds, in a way that outlives changes to its type.
//
// A value is written as lines of "path=value", sorted, without the fields that are zero. So a struct may gain fields
// that are zero by default, lose them, reorder them or be renamed, and its digest stays. Renaming a field changes it.
// Functions and unexported fields do not count, and an embedded struct's fields count as its parent's.
package canonical

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	// digestBytes make a collision among the 10⁵ runs of a sweep rarer than one in 10⁹.
	digestBytes = 8
	// longArray is the length from which an array is worth remembering.
	longArray = 1 << 10
)

// Unless returns a value, or zero if it is the default. A default that is spelled out then leaves a digest as it is.
func Unless[T comparable](value, standard T) (kept T) {
	if value != standard {
		kept = value
	}
	return kept
}

// Digest returns 16 hexadecimal digits.
func Digest(value any) string { return new(Memo).Digest(value) }

// Memo hashes each long []float64 once, so those must not change while it is in use. It is safe for concurrent use.
type Memo struct{ arrays sync.Map }

// Digest is the function Digest.
func (m *Memo) Digest(value any) string {
	lines := m.describe(nil, "", reflect.ValueOf(value))
	slices.Sort(lines)
	sum := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return fmt.Sprintf("%x", sum[:digestBytes])
}

// describe appends the lines of a value.
func (m *Memo) describe(lines []string, path string, v reflect.Value) []string {
	switch v.Kind() {
	case reflect.Invalid, reflect.Func:
		return lines
	case reflect.Pointer, reflect.Interface:
		return m.describe(lines, path, v.Elem())
	case reflect.Struct:
		return m.describeFields(lines, path, v)
	case reflect.Map:
		for key, item := range v.Seq2() {
			lines = m.describe(lines, fmt.Sprintf("%s[%q]", path, fmt.Sprint(key)), item)
		}
		return lines
	case reflect.Slice, reflect.Array:
		return m.describeItems(lines, path, v)
	case reflect.String:
		return append(lines, path+"="+strconv.Quote(v.String()))
	case reflect.Float32, reflect.Float64:
		return append(lines, path+"="+strconv.FormatFloat(v.Float(), 'g', -1, 64))
	}
	return append(lines, fmt.Sprintf("%s=%d", path, integer(v)))
}

// integer is an integer or a bool without its type, whose String method might change.
func integer(v reflect.Value) any {
	switch {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return v.Uint()
	case v.Bool():
		return 1
	}
	return 0
}

func (m *Memo) describeFields(lines []string, path string, v reflect.Value) []string {
	for i := range v.NumField() {
		if v.Field(i).IsZero() {
			continue
		}
		switch field := v.Type().Field(i); {
		case !field.IsExported():
		case field.Anonymous:
			lines = m.describe(lines, path, v.Field(i))
		default:
			lines = m.describe(lines, path+"."+field.Name, v.Field(i))
		}
	}
	return lines
}

func (m *Memo) describeItems(lines []string, path string, v reflect.Value) []string {
	if v.Len() == 0 {
		return lines
	}
	if numbers, ok := v.Interface().([]float64); ok {
		return append(lines, fmt.Sprintf("%s=%x", path, m.Numbers(numbers)))
	}
	lines = append(lines, path+"#"+strconv.Itoa(v.Len()))
	for i := range v.Len() {
		lines = m.describe(lines, path+"["+strconv.Itoa(i)+"]", v.Index(i))
	}
	return lines
}

// Numbers is the SHA-256 of the values as little-endian bytes, and nil if there are none.
func (m *Memo) Numbers(values []float64) []byte {
	if len(values) < longArray {
		return hashNumbers(values)
	}
	type array struct {
		first  *float64
		length int
	}
	once := sync.OnceValue(func() []byte { return hashNumbers(values) })
	known, _ := m.arrays.LoadOrStore(array{&values[0], len(values)}, once)
	return known.(func() []byte)()
}

func hashNumbers(values []float64) []byte {
	if len(values) == 0 {
		return nil
	}
	sum := sha256.New()
	WriteNumbers(sum, values)
	return sum.Sum(nil)
}

// WriteNumbers adds the values to a hash as little-endian bytes.
func WriteNumbers(sum hash.Hash, values []float64) {
	var buffer []byte
	for chunk := range slices.Chunk(values, longArray) {
		buffer = buffer[:0]
		for _, value := range chunk {
			buffer = binary.LittleEndian.AppendUint64(buffer, math.Float64bits(value))
		}
		sum.Write(buffer)
	}
}
