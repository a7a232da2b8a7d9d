package rpmrepo

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

// Node is an empty root directory that real dnf manages, as an EL 8 machine.
type Node struct {
	t               testing.TB
	dir, root, arch string
}

// NewNode returns a node of an architecture such as x86_64, with no packages and no repository.
func NewNode(t testing.TB, arch string) *Node {
	t.Helper()
	need.Root(t)
	need.Tool(t, "dnf")
	dir := t.TempDir()
	return &Node{t, dir, filepath.Join(dir, "root"), arch}
}

// Use makes a repository the node's only one, with both signature checks on. ca may be empty.
func (n *Node) Use(baseURL, ca string, keyURLs ...string) {
	n.t.Helper()
	config := fmt.Sprintf(`[main]
reposdir=/nonexistent
plugins=0
best=1
module_platform_id=platform:el8
[only]
name=only
baseurl=%s
gpgcheck=1
repo_gpgcheck=1
gpgkey=%s
`, baseURL, strings.Join(keyURLs, " "))
	if ca != "" {
		config += "sslcacert=" + ca + "\n"
	}
	require.NoError(n.t, os.WriteFile(filepath.Join(n.dir, "dnf.conf"), []byte(config), 0o644))
}

// UseUpstream makes an upstream repository the node's only one.
func (n *Node) UseUpstream(r *Repo) { n.Use("file://"+r.Dir, "", "file://"+r.Path("key.asc")) }

// UseSite points the node at one OS of a bundle, whose paths begin at base.
func (n *Node) UseSite(base, os, ca string) {
	n.Use(base+"/rpm/"+os+"/", ca, base+"/rpm/key.asc", base+"/rpm/"+os+"/keys.asc")
}

// DNF runs dnf and returns all its output.
func (n *Node) DNF(args ...string) (string, error) {
	command := exec.Command("dnf", append([]string{
		"--config", filepath.Join(n.dir, "dnf.conf"), "--installroot", n.root, "--releasever", "8", "--forcearch", n.arch, "--assumeyes",
	}, args...)...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + n.dir, "LC_ALL=C.UTF-8", "COLUMNS=200"}
	out, err := command.CombinedOutput()
	return string(out), err
}

// Install requires `dnf install` to succeed.
func (n *Node) Install(args ...string) {
	n.t.Helper()
	out, err := n.DNF(append([]string{"install"}, args...)...)
	require.NoError(n.t, err, out)
}

// Installed returns the node's packages as rpm spells them, such as "a-1:2-3.noarch", sorted.
func (n *Node) Installed() []string {
	n.t.Helper()
	command := exec.Command(need.Tool(n.t, "rpm"), "--root", n.root, "--query", "--all", "--queryformat", "%{NEVRA}\n")
	command.Env = []string{"HOME=" + n.dir} // Debian's rpm keeps its database there
	out, err := command.Output()
	require.NoError(n.t, err)
	return slices.DeleteFunc(slices.Sorted(strings.FieldsSeq(string(out))), func(s string) bool { return strings.HasPrefix(s, "gpg-pubkey-") })
}
