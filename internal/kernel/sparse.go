package kernel

import "unsafe"

// Term is one term of a Product of up to PanelRows rows, in a list that leaves out those whose coefficients are all 0.
// Pixels and one-hot features have many of them.
type Term struct {
	Coef [PanelRows]float32
	Next int64 // bytes from this term's row of In to that of the next in the list
}

// counts is 0 if all the coefficients are, and otherwise 1.
func (t *Term) counts() int {
	const unsigned = 0x7fffffff_7fffffff
	pairs := (*[PanelRows / 2]uint64)(unsafe.Pointer(&t.Coef))
	return int(min((pairs[0]|pairs[1]|pairs[2])&unsigned, 1))
}

// TermFloats is the size of a Term.
const TermFloats = int(unsafe.Sizeof(Term{}) / 4)

// Sparse is Multiply and Accumulate for a Product whose Coef is a list of Terms, with their size as its stride. For
// finite numbers they give the bits that all the terms would.
type Sparse struct{ Multiply, Accumulate func(*Product) }

// ListTerms writes the Terms for the first columns of a matrix, times a factor for each of its rows. The rows of In are
// inStride bytes apart. It returns the index of the first term that it lists, and how many it does: at least one.
// Like ScaleRows, it reads and writes a little too far.
func ListTerms(out, matrix []float32, stride, columns int, factors []float32, inStride int) (first, count int) {
	ScaleRows(out, TermFloats, matrix, stride, factors, columns)
	terms := unsafe.Slice((*Term)(unsafe.Pointer(&out[0])), len(factors))
	for t := 0; columns < PanelRows && t < len(terms); t++ {
		clear(terms[t].Coef[columns:])
	}
	for count < len(terms) && terms[count].counts() == 1 {
		terms[count].Next = int64(inStride)
		count++
	}
	if count == len(terms) {
		return 0, count
	}
	// Each term is written with its index, and stays only if the count moves on. A branch would be mispredicted.
	count = 0
	for t := range terms {
		kept := terms[t].counts()
		terms[count].Coef, terms[count].Next = terms[t].Coef, int64(t)
		count += kept
	}
	first, count = int(terms[0].Next), max(count, 1)
	for t := range terms[:count-1] {
		terms[t].Next = (terms[t+1].Next - terms[t].Next) * int64(inStride)
	}
	return first, count
}
