//go:build !linux || nogpu

package driver

import "errors"

func bind(map[string]any) error {
	return errors.New("this build cannot use a GPU: that needs Linux, and a build without the tag nogpu")
}
