//go:build !nogpu && (amd64 || gpu)

package driver

import (
	"fmt"
	"strings"

	"github.com/ebitengine/purego"
)

// bind points each Go function at its symbol. A key may list several names, with spaces between them.
func bind(functions map[string]any) error {
	library, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("the NVIDIA driver is not installed, or cannot be loaded: %w", err)
	}
	for names, function := range functions {
		symbol, err := firstSymbol(library, names)
		if err != nil {
			return fmt.Errorf("the NVIDIA driver is too old: %w", err)
		}
		purego.RegisterFunc(function, symbol)
	}
	return nil
}

// firstSymbol finds the first of the names that a library has.
func firstSymbol(library uintptr, names string) (symbol uintptr, err error) {
	for name := range strings.FieldsSeq(names) {
		symbol, err = purego.Dlsym(library, name)
		if err == nil {
			break
		}
	}
	return symbol, err
}
