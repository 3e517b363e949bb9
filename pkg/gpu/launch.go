package gpu

import (
	"math"
	"strconv"
	"structs"

	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/particles"
)

// lanes is the threads of a block: one warp, for a tile.
const lanes = 32

func sweepName(rows int) string    { return "sweep" + strconv.Itoa(rows) }
func forecastName(rows int) string { return "forecast" + strconv.Itoa(rows) }

func kernelNames() []string {
	names := []string{"gather", "start", "pack", "unpack", "project", "summarise"}
	for _, rows := range chunkRows {
		names = append(names, sweepName(rows), forecastName(rows))
	}
	return names
}

// The kernels' arguments. Each is described beside its twin in internal/source.
type (
	shardArgument struct {
		_                    structs.HostLayout
		state                driver.Address
		firstTile, particles int64
		dim, padded          int32
	}
	unitArgument struct {
		_          structs.HostLayout
		table      driver.Address
		gain       float64
		form, size int32
		head       [28]float32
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
	sphereArgument struct {
		_       structs.HostLayout
		square  float64
		inverse float32
	}
	sweepArgument struct {
		_                      structs.HostLayout
		shard                  shardArgument
		unit                   unitArgument
		seed                   uint64
		totals                 totalsArgument
		spare, partial         driver.Address
		chunks, residuals      driver.Address
		sphere                 sphereArgument
		commits, closes, count int32
		keep, still, onChip    int32
		decays, onSphere       int32
		trainA, trainB, trainW int32
	}
	pilotTileArgument struct {
		_                structs.HostLayout
		tile, term, slab int32
	}
	forecastArgument struct {
		_                 structs.HostLayout
		shard             shardArgument
		unit              unitArgument
		totals            totalsArgument
		forecaster, chunk driver.Address
		sphere            sphereArgument
		first, onSphere   int32
	}
	lawArgument struct {
		_           structs.HostLayout
		mean, scale float64
		signs       int64
	}
	startArgument struct {
		_      structs.HostLayout
		shard  shardArgument
		seed   uint64
		a, b   lawArgument
		scale  float64
		sphere int64
		radius float64
		mirror int64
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
		_               structs.HostLayout
		shard           shardArgument
		totals          totalsArgument
		variables       driver.Address
		count, binShift int32
	}
)

func sphereOf(radius float64) sphereArgument {
	if radius == 0 {
		return sphereArgument{}
	}
	return sphereArgument{square: radius * radius, inverse: float32(1 / (radius * radius))}
}

func asInt[T int32 | int64](yes bool) T {
	if yes {
		return 1
	}
	return 0
}

// totals is the memory in which kernels add integers up.
type totals struct {
	replicas driver.Buffer
	out      driver.Pinned[int64]
}

func (t *totals) prepare(q *driver.Queue, words int) totalsArgument {
	t.replicas.Reserve(q, wordBytes*replicas*int64(max(words, 1)))
	return totalsArgument{replicas: t.replicas.Address, count: replicas, words: int32(words)}
}

// gather returns where the GPU will put what the kernels added. It is valid from the next Wait to the next call.
func (t *totals) gather(q *driver.Queue, from totalsArgument) []int64 {
	words := t.out.Values(q, int(from.words))
	if len(words) > 0 {
		argument := gatherArgument{totals: from, out: t.out.Address()}
		driver.Launch(q, "gather", ceilDiv(len(words), lanes), lanes, 0, argument)
	}
	return words
}

// Free gives the memory back.
func (t *totals) Free(q *driver.Queue) {
	t.replicas.Free(q)
	t.out.Free(q)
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
