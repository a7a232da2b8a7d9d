//go:build !linux

package fileio

import "os"

// IsCached is false, as only Linux tells what can be read without waiting for a disk.
func IsCached(*os.File, int64) bool { return false }
