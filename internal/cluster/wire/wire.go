// Package wire translates between the engine's types and the cluster's messages, and holds the
// limits that both ends of a connection agree on.
package wire

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

const (
	// MaxMessage is the size of the largest message, in bytes.
	MaxMessage = 64 << 20
	// MaxResiduals is the most samples times outputs that one order may commit, try or evaluate.
	MaxResiduals = 1 << 21
	// ChunkBytes is how much of a table, a state or a projection one message carries.
	ChunkBytes = 1 << 20
	// FlowWindow is how many bytes may be on their way. Fixing it turns off gRPC's bandwidth
	// probes, which would add two frames to an exchange.
	FlowWindow = 4 << 20
	// MessageLength bounds the text of an error, which may quote its input.
	MessageLength = 1000
	// RedialEvery is the longest that a waiting worker pauses between attempts to join.
	RedialEvery = 300 * time.Millisecond
)

// Protocol returns a digest of the messages that this build speaks.
func Protocol() string {
	file := protodesc.ToFileDescriptorProto(pb.File_meanfield_v1_cluster_proto)
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(file) // a compiled descriptor is valid
	digest := sha256.Sum256(encoded)
	return fmt.Sprintf("%x", digest[:4])
}

// RowsPerChunk is how many rows of the given size travel in one message.
func RowsPerChunk(rowBytes int) int { return max(ChunkBytes/rowBytes, 1) }

// EncodeSums packs totals.
func EncodeSums(sums []particles.Sum) *pb.Sums {
	packed := &pb.Sums{Wholes: make([]int64, len(sums)), Fractions: make([]uint64, len(sums))}
	for i, sum := range sums {
		packed.Wholes[i], packed.Fractions[i] = sum.Whole, sum.Fraction
		if sum.Overflow {
			packed.Overflows = append(packed.Overflows, uint32(i))
		}
	}
	return packed
}

// MergeSums adds packed totals to as many others. If it fails, it has changed nothing.
func MergeSums(into []particles.Sum, packed *pb.Sums) error {
	wholes, fractions := packed.GetWholes(), packed.GetFractions()
	if len(wholes) != len(into) || len(fractions) != len(into) {
		return fmt.Errorf("%d sums came instead of %d", len(wholes), len(into))
	}
	if overflows := packed.GetOverflows(); len(overflows) > 0 && int64(slices.Max(overflows)) >= int64(len(into)) {
		return errors.New("an overflow is marked outside the sums")
	}
	for i := range into {
		into[i].Merge(particles.Sum{Whole: wholes[i], Fraction: fractions[i]})
	}
	for _, i := range packed.GetOverflows() {
		into[i].Overflow = true
	}
	return nil
}

// EncodeSummary is the reply to a Summarise order.
func EncodeSummary(s particles.Summary) *pb.Reply {
	histogram := make(map[int64]int64, len(s.Histogram))
	for bin, count := range s.Histogram {
		histogram[int64(bin)] = count
	}
	return &pb.Reply{Sums: EncodeSums(s.Sums), Histogram: histogram}
}

// DecodeSummary reverses EncodeSummary for a shard of count particles, and so many means.
func DecodeSummary(reply *pb.Reply, count, means int) (particles.Summary, error) {
	sums := make([]particles.Sum, means)
	err := MergeSums(sums, reply.GetSums())
	histogram := make(map[int]int64, len(reply.GetHistogram()))
	for bin, count := range reply.GetHistogram() {
		histogram[int(bin)] = count
	}
	return particles.Summary{Count: int64(count), Sums: sums, Histogram: histogram}, err
}

// EncodeSpan packs a span.
func EncodeSpan(s model.Span) *pb.Span { return &pb.Span{From: int64(s.From), To: int64(s.To)} }

// DecodeSpan reverses EncodeSpan.
func DecodeSpan(s *pb.Span) model.Span {
	return model.Span{From: int(s.GetFrom()), To: int(s.GetTo())}
}

// EncodeProject is the order to project a span.
func EncodeProject(span model.Span, onto model.Projection) *pb.Project {
	order := &pb.Project{Span: EncodeSpan(span), Coordinates: convert[int64](onto.Coordinates)}
	for _, block := range onto.Blocks {
		order.Blocks = append(order.Blocks, &pb.Project_Block{Coordinates: convert[int64](block)})
	}
	return order
}

// DecodeProject reverses EncodeProject, for a model with so many outputs.
func DecodeProject(order *pb.Project, outputs int) (model.Span, model.Projection) {
	onto := model.Projection{Coordinates: convert[int](order.GetCoordinates()), Outputs: outputs}
	for _, block := range order.GetBlocks() {
		onto.Blocks = append(onto.Blocks, convert[int](block.GetCoordinates()))
	}
	return DecodeSpan(order.GetSpan()), onto
}

func convert[To, From int | int64](values []From) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return converted
}
