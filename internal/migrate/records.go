package migrate

import (
	"encoding/json"

	"github.com/meanfield/meanfield/internal/store"
)

// Records converts the runs and limits of formats 1 and 2. One journal may hold both, and its lines name no format.
func (converter) Records(texts [][]byte) ([]store.Record, error) {
	records := make([]store.Record, len(texts))
	for i, text := range texts {
		if err := json.Unmarshal(text, &records[i]); err != nil {
			return nil, err
		}
	}
	return records, nil
}
