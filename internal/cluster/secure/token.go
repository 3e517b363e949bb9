package secure

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf8"
)

// TokenVariable is the environment variable that overrides the token file.
const TokenVariable = "MEANFIELD_TOKEN"

// leastTokenLength rules out words and short numbers, which could be guessed from one proof.
const leastTokenLength = 16

var (
	// ErrToken means that the other end does not hold this end's token.
	ErrToken = errors.New("the two ends hold different tokens: give both the same " + TokenVariable +
		", or the same file ~/.meanfield/token")
	// ErrShortToken refuses an address off loopback.
	ErrShortToken = fmt.Errorf("off loopback, the token must have at least %d characters: "+
		"set a longer %s, or unset it to use the file ~/.meanfield/token", leastTokenLength, TokenVariable)
)

// Token returns the cluster's secret: TokenVariable, or else what ~/.meanfield/token holds. That
// file is made on first use, and only its owner may read it.
func Token() (string, error) {
	if token := strings.TrimSpace(os.Getenv(TokenVariable)); token != "" {
		return token, nil
	}
	token, err := storedToken()
	if err != nil {
		return "", fmt.Errorf("%s is not set, and the token file cannot be used: %w", TokenVariable, err)
	}
	return token, nil
}

func storedToken() (string, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(home, ".meanfield", "token")
	token, err := readToken(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	if err := makeToken(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return readToken(path)
}

func readToken(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	const groupAndOthers = 0o077
	if runtime.GOOS != "windows" && info.Mode()&groupAndOthers != 0 {
		return "", fmt.Errorf("%s is open to other users; delete it, or run chmod 600 on it", path)
	}
	text, err := os.ReadFile(path)
	token := strings.TrimSpace(string(text))
	if err == nil && token == "" {
		err = fmt.Errorf("%s is empty; delete it", path)
	}
	return token, err
}

// makeToken publishes a finished draft by a hard link, which fails if the name is taken. So processes
// that start together, on any number of machines, all end up with the first one's token.
func makeToken(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "draft-*") // for its owner alone
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, rand.Text())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Link(draft.Name(), path)
}

// checkLength refuses a short token for an address that other machines may use.
func checkLength(token string, address netip.Addr) error {
	if utf8.RuneCountInString(token) < leastTokenLength && !address.IsLoopback() {
		return ErrShortToken
	}
	return nil
}
