// Dist makes what is released beside the binaries. The Makefile runs it, from the repository's root.
package main

import (
	"errors"
	"fmt"
	"os"
)

const usage = `usage:
  dist share BINARY DIR     write the man pages, completions and schema, laid out as /usr/share is
  dist docs BINARY FILE     write the manual's command reference
  dist release SHARE DIR    add archives, packages and checksums to the spraycan-OS-ARCH binaries in DIR`

func main() {
	err := errors.New(usage)
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "share":
		err = writeShare(args[1], args[2])
	case len(args) == 3 && args[0] == "docs":
		err = writeReference(args[1], args[2])
	case len(args) == 3 && args[0] == "release":
		err = release(args[1], args[2])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}
