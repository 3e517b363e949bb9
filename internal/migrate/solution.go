package migrate

// Solution converts a limit that format 2 stored. Format 1 stored none.
func (converter) Solution(data []byte) ([]byte, error) { return data, nil }
