//go:build !linux

package fileio

import "os"

// StartFlush does nothing, as only Linux has a call for it.
func StartFlush(*os.File) {}

func evict(*os.File, int64) {}
