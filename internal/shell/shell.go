// Package shell writes the commands that messages advise, so that they can be pasted into a terminal.
package shell

import (
	"regexp"
	"runtime"
	"strings"
)

// Words of these characters mean only themselves to a shell.
var (
	plainPOSIX   = regexp.MustCompile(`^[\pL\pN_./:+-][\pL\pN_./:+=-]*$`)
	plainWindows = regexp.MustCompile(`^[\pL\pN_./\\:+=-]+$`)
)

// Quote returns a path, or any other argument, as one word of a command. A word that needs no quotes gets none.
func Quote(word string) string { return quoteFor(runtime.GOOS, word) }

func quoteFor(system, word string) string {
	if system == "windows" {
		if plainWindows.MatchString(word) {
			return word
		}
		// Double quotes are the only ones that both cmd and PowerShell know.
		return `"` + strings.ReplaceAll(word, `"`, `""`) + `"`
	}
	if plainPOSIX.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
