// Package version names the build.
package version

import (
	"runtime/debug"
	"strings"
)

// release is set by the linker in release archives.
var release string

// unstamped is the version of a build that knows none, as from go run.
const unstamped = "(devel)"

// String returns the release, or else the module version that the Go toolchain stamped.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return unstamped
}

// Revision returns the commit that a clone was at, since its version also depends on the tags that it has
// fetched. It is empty for a release, which goes by its name, and for a build that was not made in a clone.
func Revision() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || release != "" {
		return ""
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return setting.Value
		}
	}
	return ""
}

// Agree reports whether two versions may be of one commit. It disregards the mark +dirty, which
// any untracked file brings.
func Agree(a, b string) bool {
	const dirty = "+dirty"
	return a == unstamped || b == unstamped || strings.TrimSuffix(a, dirty) == strings.TrimSuffix(b, dirty)
}
