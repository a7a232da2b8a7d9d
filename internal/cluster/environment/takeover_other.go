//go:build !linux

package environment

import (
	"errors"
	"os"
)

func exchange(a, b string) error { return exchangeInSteps(a, b) }

// readLink cannot tell a link's owner and target in one step here, so root has to name the inventories.
func readLink(path string) (symlink, error) {
	if _, err := os.Lstat(path); err != nil {
		return symlink{}, err
	}
	return symlink{}, errors.ErrUnsupported
}
