package debian

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

// vendorScript takes the suite, and then the packages' directories. It prints the key's fingerprint.
const vendorScript = `
trap 'gpgconf --kill gpg-agent' EXIT
dists=dists/$1
shift
mkdir -p pool "$dists/stable/binary-amd64"
for package; do dpkg-deb --root-owner-group --build "$package" pool >&2; done
apt-ftparchive packages pool | gzip >"$dists/stable/binary-amd64/Packages.gz"
apt-ftparchive release "$dists" >Release
gpg --batch --passphrase '' --quick-generate-key vendor ed25519 sign never
gpg --clearsign --output "$dists/InRelease" Release
gpg --export --armor >gpg
gpg --list-keys --with-colons | grep -m1 ^fpr | cut -d: -f10
`

// Vendor makes a repository in Docker's layout with Debian's own tools: one suite with the component
// "stable", and its key in the file "gpg". A package is like "name=version", or "name=version depends".
func Vendor(t testing.TB, suite string, packages ...string) (dir, fingerprint string) {
	t.Helper()
	for _, tool := range []string{"dpkg-deb", "apt-ftparchive", "gpg", "gpg-agent"} {
		need.Tool(t, tool)
	}
	args := []string{"-ec", vendorScript, "sh", suite}
	for _, p := range packages {
		name, rest, _ := strings.Cut(p, "=")
		version, depends, _ := strings.Cut(rest, " ")
		control := fmt.Sprintf("Package: %s\nVersion: %s\nArchitecture: amd64\nDepends: %s\nMaintainer: vendor\nDescription: a stand-in\n", name, version, depends)
		root := t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(root, "DEBIAN"), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, "DEBIAN/control"), []byte(control), 0o644))
		args = append(args, root)
	}
	// The agent's socket lies here, and a test's own directory may be too long for one.
	home, err := os.MkdirTemp("", "gpg")
	require.NoError(t, err)
	defer os.RemoveAll(home)
	var log strings.Builder
	script := exec.Command("sh", args...)
	script.Dir, script.Env, script.Stderr = t.TempDir(), append(os.Environ(), "GNUPGHOME="+home), &log
	out, err := script.Output()
	require.NoError(t, err, log.String())
	return script.Dir, strings.TrimSpace(string(out))
}
