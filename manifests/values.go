package manifests

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
)

var checksumPattern = regexp.MustCompile(`^(?:sha256:)?[0-9a-f]{64}$|^(?:sha512:)?[0-9a-f]{128}$`)

// CheckURL refuses a URL that cannot go into the lock: one with credentials, or one that a site cannot serve.
func CheckURL(url string) error {
	if plain := secret.Redact(url); plain != url {
		return fmt.Errorf("%s is written with credentials, which must not reach the lock; put them in .netrc", plain)
	}
	_, err := layout.FilePath(url)
	return err
}

// NormalizeChecksum gives a checksum its one spelling: the algorithm, a colon, and lower-case hex.
func NormalizeChecksum(checksum string) (string, error) {
	normal := strings.ToLower(strings.ReplaceAll(checksum, " ", ""))
	if !checksumPattern.MatchString(normal) {
		return "", fmt.Errorf("checksum %q is neither sha256: with 64 hex digits nor sha512: with 128", checksum)
	}
	if !strings.Contains(normal, ":") {
		const bitsPerDigit = 4
		normal = fmt.Sprintf("sha%d:%s", len(normal)*bitsPerDigit, normal)
	}
	return normal, nil
}
