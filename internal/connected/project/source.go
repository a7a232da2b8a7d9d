package project

import (
	"os"
	"strings"

	"github.com/spraycan/spraycan/internal/versions"
)

// IsSource reports whether the value of --kubespray is a URL or a path. Otherwise it is a tag or a branch, which
// may have slashes too.
func IsSource(release string) bool {
	if strings.Contains(release, ":") || strings.HasPrefix(release, ".") || strings.HasPrefix(release, "/") {
		return true
	}
	_, isVersion := versions.Distance(release, release)
	_, err := os.Stat(release)
	return err == nil && !isVersion
}

// SourceFromSpec is PathFromSpec for a source, which may be a URL.
func SourceFromSpec(specFile, source string) string {
	if strings.Contains(source, ":") {
		return source
	}
	return PathFromSpec(specFile, source)
}
