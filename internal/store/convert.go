package store

// Converter turns what an earlier format stored into today's shapes. It works in memory, so that a folder that cannot
// be written still opens. This package itself knows only the present format.
type Converter interface {
	// Outputs returns the checksums of a folder's tables and figures, given the text of its manifest.
	Outputs(dir string, manifest []byte) map[string]Checksum
	// Records returns a record for each of some JSON texts, which are the earlier lines of one folder's journal and the
	// headers of its earlier checkpoints.
	Records(texts [][]byte) ([]Record, error)
	// Solution returns a stored limit as limit.Load reads it. One that is in that form already comes back unchanged.
	Solution(data []byte) ([]byte, error)
}

// converter is nil in a program that opens only the present format.
var converter Converter

// RegisterConverter lets this package open folders of earlier formats. Package migrate calls it when it is imported.
func RegisterConverter(c Converter) { converter = c }
