//go:build !linux || nogpu || !(amd64 || gpu)

package driver

import "errors"

func bind(map[string]any) error {
	return errors.New("this build cannot use a GPU: that needs Linux and no build tag nogpu, and on arm64 the tag gpu")
}
