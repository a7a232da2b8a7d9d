package pypi

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

const (
	standaloneReleases = "https://github.com/astral-sh/python-build-standalone/releases/download/"
	// The minor versions of Python 3 that the pinned releases have.
	oldestPortable, newestPortable = 9, 14
)

// standaloneRelease returns the tag of python-build-standalone that a minor version comes from.
func standaloneRelease(minor int) string {
	switch {
	case minor < oldestPortable || minor > newestPortable:
		return ""
	case minor == 9:
		return "20251031" // the last to have it
	}
	return "20260929"
}

// download is a tar.gz of a program.
type download struct{ url, checksum, version string }

// findStandalone looks up a portable CPython in its release's list of checksums.
func findStandalone(ctx context.Context, client *fetch.Client, minor int, triple string) (download, error) {
	tag := standaloneRelease(minor)
	release := standaloneReleases + tag + "/"
	sums, err := client.Bytes(ctx, release+"SHA256SUMS", 4<<20)
	if err != nil {
		return download{}, fmt.Errorf("portable Python 3.%d: %w", minor, err)
	}
	name := fmt.Sprintf(`cpython-(3\.%d\.\d+)\+%s-%s-install_only_stripped\.tar\.gz`, minor, tag, triple)
	line := `(?m)^([0-9a-f]{64}) [ *](` + name + `)\r?$`
	match := regexp.MustCompile(line).FindStringSubmatch(string(sums))
	if match == nil {
		return download{}, fmt.Errorf("%sSHA256SUMS lists no Python 3.%d for %s; choose another controller.python",
			release, minor, triple)
	}
	return download{release + strings.ReplaceAll(match[2], "+", "%2B"), "sha256:" + match[1], match[3]}, nil
}
