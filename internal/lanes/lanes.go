// Package lanes does float64 arithmetic on rows of 32 numbers, with the vector instructions that the CPU has.
// In the formulas, ∘ multiplies lane by lane. The assembly comes from the generator of package kernel.
package lanes

import (
	"unsafe"

	"github.com/meanfield/meanfield/internal/kernel"
)

// Width is the number of lanes in a Row.
const Width = 32

// Row holds one quantity for each of Width particles or samples.
type Row [Width]float64

// Ones is 1 in every lane. Never write to it.
var Ones = func() *Row {
	var row Row
	for i := range row {
		row[i] = 1
	}
	return &row
}()

// instructionSet names the instructions in use.
var instructionSet = kernel.Sets[0].Name

// call is the argument of every routine in assembly, which says whether the instruction set has it.
// The count is at least 1.
type call struct {
	count    int
	out      unsafe.Pointer
	in, x, z *Row
	c, d     *float64
	stride   int // in bytes
}

// Combine does y += x ∘ Σᵢ c[i]·rows[i].
func Combine(y, x *Row, rows []Row, c []float64) { combineEvery(y, x, rows[:len(c)], c, 1) }

// Multiply does dst[i] += Σⱼ c[down·i + across·j]·src[j].
func Multiply(dst, src []Row, c []float64, down, across int) {
	for i := range dst {
		combineEvery(&dst[i], Ones, src, c[down*i:], across)
	}
}

// combineEvery is Combine with c[stride·i] for c[i].
func combineEvery(y, x *Row, rows []Row, c []float64, stride int) {
	if len(rows) == 0 {
		return
	}
	c = c[:stride*(len(rows)-1)+1]
	bytes := stride * int(unsafe.Sizeof(c[0]))
	if !combine(&call{count: len(rows), out: unsafe.Pointer(y), in: &rows[0], x: x, c: &c[0], stride: bytes}) {
		combineGo(y, x, rows, c, stride)
	}
}

// Inner does y += Σᵢ c[i]·a[i] ∘ b[i].
func Inner(y *Row, a, b []Row, c []float64) {
	a, b = a[:len(c)], b[:len(c)]
	if len(c) == 0 || !inner(&call{count: len(c), out: unsafe.Pointer(y), in: &a[0], z: &b[0], c: &c[0]}) {
		innerGo(y, a, b, c)
	}
}

// Dots does out[i] += ⟨rows[i], x ∘ z⟩.
func Dots(out []float64, rows []Row, x, z *Row) {
	rows = rows[:len(out)]
	if len(out) == 0 || !dots(&call{count: len(out), out: unsafe.Pointer(&out[0]), in: &rows[0], x: x, z: z}) {
		dotsGo(out, rows, x, z)
	}
}

// Scale does dst[i] = src[i] ∘ x for i = 0, 1, …, so dst one row ahead of src gives powers.
func Scale(dst, src []Row, x *Row) {
	src = src[:len(dst)]
	if len(dst) == 0 || !scale(&call{count: len(dst), out: unsafe.Pointer(&dst[0]), in: &src[0], x: x}) {
		scaleGo(dst, src, x)
	}
}

// Spread does dst[i] += c[i]·src[stride·i].
func Spread(dst, src []Row, stride int, c []float64) {
	if len(c) == 0 {
		return
	}
	dst, src = dst[:len(c)], src[:stride*(len(c)-1)+1]
	bytes := stride * int(unsafe.Sizeof(Row{}))
	if !spread(&call{count: len(c), out: unsafe.Pointer(&dst[0]), in: &src[0], c: &c[0], stride: bytes}) {
		spreadGo(dst, src, stride, c)
	}
}

// Recur does out[n] += gₙ, where gₙ₊₁ = up[n]·x ∘ gₙ − back[n]·q ∘ gₙ₋₁.
// It starts from g₀ = g[0] and g₋₁ = g[1], and may overwrite both.
func Recur(out []Row, g *[2]Row, x, q *Row, up, back []float64) {
	if len(out) == 0 {
		return
	}
	up, back = up[:len(out)], back[:len(out)]
	if !recur(&call{count: len(out), out: unsafe.Pointer(&out[0]), in: &g[0], x: x, z: q, c: &up[0], d: &back[0]}) {
		recurGo(out, g, x, q, up, back)
	}
}
