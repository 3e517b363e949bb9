//go:build !nogpu && (amd64 || gpu)

package driver

import (
	"testing"

	"github.com/ebitengine/purego"
)

func TestTheFirstSymbolThatALibraryHasIsBound(t *testing.T) {
	library, err := purego.Dlopen("libc.so.6", purego.RTLD_NOW)
	if err != nil {
		t.Skip(err)
	}
	want, _ := purego.Dlsym(library, "getpid")
	for _, names := range []string{"getpid", "getpid getppid", "getpid_v2 getpid"} {
		if got, err := firstSymbol(library, names); got != want || err != nil {
			t.Errorf("%q gives %#x and %v, want %#x", names, got, err, want)
		}
	}
	if _, err := firstSymbol(library, "getpid_v3 getpid_v2"); err == nil {
		t.Error("a symbol was found that is not there")
	}
}
