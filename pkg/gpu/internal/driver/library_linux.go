//go:build !nogpu && (amd64 || gpu)

package driver

import (
	"fmt"

	"github.com/ebitengine/purego"
)

// bind points each Go function at the symbol of its name.
func bind(functions map[string]any) error {
	library, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("the NVIDIA driver is not installed, or cannot be loaded: %w", err)
	}
	for name, function := range functions {
		symbol, err := purego.Dlsym(library, name)
		if err != nil {
			return fmt.Errorf("the NVIDIA driver is too old: %w", err)
		}
		purego.RegisterFunc(function, symbol)
	}
	return nil
}
