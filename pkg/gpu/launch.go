package gpu

import (
	"math"
	"slices"
	"strconv"
	"structs"

	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/particles"
)

// lanes is the threads of a block: one warp, for a tile.
const lanes = 32

func sweepName(rows int) string { return "sweep" + strconv.Itoa(rows) }

func kernelNames() []string {
	names := []string{"gather", "start", "pack", "unpack", "project", "summarise"}
	for _, rows := range chunkRows {
		names = append(names, sweepName(rows))
	}
	return names
}

// The kernels' arguments. Each is described beside its twin in internal/source.
type (
	shardArgument struct {
		_                    structs.HostLayout
		state                driver.Address
		seed                 uint64
		firstTile, particles int64
		dim, padded          int32
	}
	unitArgument struct {
		_          structs.HostLayout
		table      driver.Address
		gain       float64
		form, size int32
	}
	totalsArgument struct {
		_            structs.HostLayout
		replicas     driver.Address
		count, words int32
	}
	gatherArgument struct {
		_      structs.HostLayout
		totals totalsArgument
		out    driver.Address
	}
	sweepArgument struct {
		_                        structs.HostLayout
		shard                    shardArgument
		unit                     unitArgument
		totals                   totalsArgument
		spare, chunks, residuals driver.Address
		commits, closes, count   int32
		keep, still, onChip      int32
		trainA, trainB, trainW   int32
	}
	lawArgument struct {
		_           structs.HostLayout
		mean, scale float64
		signs       int64
	}
	startArgument struct {
		_      structs.HostLayout
		shard  shardArgument
		a, b   lawArgument
		scale  float64
		sphere int64
	}
	rowsArgument struct {
		_               structs.HostLayout
		shard           shardArgument
		values          driver.Address
		from, to, width int64
		lists           driver.Address
		coordinates     int64
	}
	summariseArgument struct {
		_        structs.HostLayout
		shard    shardArgument
		totals   totalsArgument
		binShift int64
	}
)

func asInt[T int32 | int64](yes bool) T {
	if yes {
		return 1
	}
	return 0
}

// totals is the memory in which kernels add integers up.
type totals struct {
	replicas, out driver.Buffer
	words         []int64
}

func (t *totals) prepare(q *driver.Queue, words int) totalsArgument {
	t.replicas.Reserve(q, 8*replicas*int64(max(words, 1)))
	t.out.Reserve(q, 8*int64(words))
	return totalsArgument{replicas: t.replicas.Address, count: replicas, words: int32(words)}
}

// gather waits for the kernels, and returns what they added. That is valid until the next call.
func (t *totals) gather(q *driver.Queue, from totalsArgument) []int64 {
	t.words = slices.Grow(t.words[:0], int(from.words))[:from.words]
	driver.Launch(q, "gather", ceilDiv(len(t.words), lanes), lanes, 0, gatherArgument{totals: from, out: t.out.Address})
	driver.Download(q, t.words, t.out)
	return t.words
}

// sumWords is the size of an exact sum: digits worth 2³², 1, 2⁻³² and 2⁻⁶⁴, and a count of bad terms.
const sumWords = 5

func sumAt(words []int64, index int) particles.Sum {
	w := words[index*sumWords:][:sumWords]
	sum := particles.Sum{Whole: w[0] << 32, Overflow: w[4] != 0 || w[0] > math.MaxInt32 || w[0] < math.MinInt32}
	sum.Merge(particles.Sum{Whole: w[1]})
	sum.Merge(particles.Sum{Whole: w[2] >> 32, Fraction: uint64(w[2]) << 32})
	sum.Merge(particles.Sum{Whole: w[3] >> 63, Fraction: uint64(w[3])})
	return sum
}
