package wire

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"io"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// EncodeModel packs a model without its table and starting rows, which travel in chunks. It leaves a worker no choice
// of blocks.
func EncodeModel(m *model.Model) ([]byte, error) {
	light := *m
	light.Data.Table, light.Blocks = nil, layout.Of(m).ChosenBlocks()
	if m.Init.Rows != nil {
		unused := model.Law{Kind: model.Normal, Scale: 1}
		light.Init = model.Init{A: unused, B: unused, W: unused}
	}
	return json.Marshal(light)
}

// WriteTable writes x and then y, a chunk at a time.
func WriteTable(w io.Writer, table *samples.Table) error {
	for _, column := range [][]float64{table.X, table.Y} {
		for part := range slices.Chunk(column, ChunkBytes/8) {
			if err := binary.Write(w, binary.LittleEndian, part); err != nil {
				return err
			}
		}
	}
	return nil
}

// ReadTable reverses WriteTable. The table lies in values, of which the first so many are x.
func ReadTable(r io.Reader, values []float64, features int) (*samples.Table, error) {
	buffer := make([]byte, min(ChunkBytes, 8*len(values)))
	for part := range slices.Chunk(values, ChunkBytes/8) {
		if _, err := io.ReadFull(r, buffer[:8*len(part)]); err != nil {
			return nil, err
		}
		for i := range part {
			part[i] = math.Float64frombits(binary.LittleEndian.Uint64(buffer[8*i:]))
		}
	}
	return &samples.Table{X: values[:features], Y: values[features:]}, nil
}

// TableDigest identifies a table, so that a worker need receive it only once.
func TableDigest(table *samples.Table) []byte {
	digest := sha256.New()
	// A hash never fails. The count says where x ends and y begins.
	_ = binary.Write(digest, binary.LittleEndian, int64(len(table.X)))
	_ = WriteTable(digest, table)
	return digest.Sum(nil)
}

// TableBytes is the memory that a model's table takes.
func TableBytes(m *model.Model) int64 {
	if m.Data.Table == nil {
		return 0
	}
	return 8 * int64(len(m.Data.Table.X)+len(m.Data.Table.Y))
}
