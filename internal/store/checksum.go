package store

import (
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum tells whether a file is still what was written.
type Checksum struct {
	Bytes  int64  `json:"bytes"`
	CRC32C uint32 `json:"crc32c"`
}

// Write adds bytes to the checksum.
func (c *Checksum) Write(data []byte) (int, error) {
	c.Bytes += int64(len(data))
	c.CRC32C = crc32.Update(c.CRC32C, castagnoli, data)
	return len(data), nil
}

// WholeFile is a length that no file reaches.
const WholeFile = math.MaxInt64

// ChecksumOf reads a file up to a length.
func ChecksumOf(path string, length int64) (sum Checksum, err error) {
	file, err := os.Open(path)
	if err != nil {
		return sum, err
	}
	defer file.Close()
	_, err = io.Copy(&sum, io.LimitReader(file, length))
	return sum, err
}

// Check fails if a file is gone or has changed.
func (c Checksum) Check(path string) error { return c.checkUpTo(path, WholeFile) }

func (c Checksum) checkUpTo(path string, length int64) error {
	found, err := ChecksumOf(path, length)
	if err == nil && found != c {
		return changed(path)
	}
	return err
}

func changed(path string) error { return fmt.Errorf("%s has changed since it was written", path) }
