package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/mockgalaxy"
	"github.com/spraycan/spraycan/test/rpmrepo"
)

func rpmNode(url string) string {
	return fmt.Sprintf("nodes: [{os: rocky-9, repos: [{url: %q, key: %q}]}]\n", url, url+"/key.asc")
}

func TestPackagesThatConflictAreAGap(t *testing.T) {
	t.Parallel()
	repo := rpmrepo.Sketch(t, []rpmrepo.Package{{Name: "chrony"}, {Name: "ntp", Conflicts: []string{"chrony"}}})
	lines := rpmNode(serveDir(t, repo.Dir).URL) + "extra: {packages: [chrony, ntp]}\n"
	newProject(t).requireGapWhilePinned(lines, "package-conflict:rocky-9/amd64:ntp")
}

func TestUnsignedMetadataOverPlainHTTPIsAGap(t *testing.T) {
	t.Parallel()
	repo := rpmrepo.Build(t, rpmrepo.Package{Name: "app"})
	require.NoError(t, os.Remove(repo.Path("repodata/repomd.xml.asc")))
	url := serveDir(t, repo.Dir).URL
	newProject(t).requireGapWhilePinned(rpmNode(url)+"extra: {packages: [app]}\n", "unsigned-repository:"+url)
}

func TestASiblingThatCannotBeCarriedIsAGap(t *testing.T) {
	t.Parallel()
	dir, _ := debian.Vendor(t, "bookworm", "lib=2", "lib-dev=2 lib (= 2), gone")
	url := serveDir(t, dir).URL
	lines := fmt.Sprintf("nodes: [{os: debian-12, repos: [{url: %q, components: stable, key: %q}]}]\n", url, url+"/gpg")
	newProject(t).requireGapWhilePinned(lines+"extra: {packages: [lib]}\n", "package-upgrade:debian-12/amd64:lib-dev")
}

func TestARoleWithNoSourceIsAGap(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.Write("web.tar.gz", string(mockgalaxy.Role("web", "common").Archive("web/")))
	p.Write("galaxy.yml", "roles: [{name: web, src: web.tar.gz}]")
	p.requireGapWhilePinned("galaxy: galaxy.yml\n", "role-source:common")
}

func TestSignaturesThatAreNotCheckedAreAGapOfThePlan(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.Write("galaxy.yml", "collections: [{name: a.b, signatures: [a.b.asc]}]")
	p.spec("galaxy: galaxy.yml\n")
	assert.Contains(t, p.Run("plan", "--offline", "--json").Stdout, `"collection-signature:a.b"`)
	assert.Contains(t, p.Fail(2, "lock"), "collection-signature:a.b")
}
