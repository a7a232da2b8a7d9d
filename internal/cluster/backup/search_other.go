//go:build !linux

package backup

import "golang.org/x/sys/unix"

// searchOnly needs the right to list a directory, as only Linux has a flag for less.
const searchOnly = unix.O_RDONLY
