package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/mini"
)

const releaseURL = "https://github.com/kubernetes-sigs/kubespray/archive/v2.31.0.tar.gz"

// publishRelease serves the project's tree as GitHub would, under a top directory.
func (p *project) publishRelease(top string, level int) []byte {
	require.NoError(p.T, os.CopyFS(p.Path(top+"/"+top), os.DirFS(p.Path("kubespray"))))
	var out bytes.Buffer
	zipped, err := gzip.NewWriterLevel(&out, level)
	require.NoError(p.T, err)
	files := tar.NewWriter(zipped)
	require.NoError(p.T, files.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": top}}))
	require.NoError(p.T, files.AddFS(os.DirFS(p.Path(top))))
	require.NoError(p.T, files.Close())
	require.NoError(p.T, zipped.Close())
	p.up.AddFile(releaseURL, out.Bytes())
	return out.Bytes()
}

func TestKubesprayIsPinnedByItsContent(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.publishRelease("first", gzip.BestSpeed)
	p.spec("kubespray: {version: 2.31.0}\ncontroller: false")
	p.build("first.tar", "--cache", "one")
	p.up.TakeRequests()
	assert.Contains(t, planOf(p.User, "--offline", "--cache", "one").refs("file"), mini.RuncURL("amd64"))
	assert.Empty(t, p.up.TakeRequests())

	p.publishRelease("renamed", gzip.BestCompression)
	p.build("second.tar", "--cache", "two")
	assert.Equal(t, p.sum("first.tar"), p.sum("second.tar"))

	p.Write("kubespray/roles/download/tasks/extra.yml", "[]")
	p.publishRelease("changed", gzip.BestSpeed)
	assert.Contains(t, p.failBuild(3, "--cache", "three"), "the files of "+releaseURL+" changed")
}

func TestEveryFormOfSourceGivesTheSameTree(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Write("release.tgz", string(p.publishRelease("top", gzip.BestSpeed)))
	for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "Add the tree"}, {"tag", "v2.31.0"}} {
		p.git(args...)
	}
	commit := strings.TrimSpace(p.git("rev-parse", "HEAD"))
	remote := "file://" + p.Path("kubespray")

	digests := map[string]bool{}
	for _, source := range []string{
		"source: kubespray", "source: release.tgz", "source: '" + releaseURL + "'",
		"source: '" + remote + "', version: '" + commit[:10] + "'", "source: '" + remote + "', version: v2.31.0",
	} {
		p.spec("kubespray: {" + source + "}\ncontroller: false")
		p.Run("lock")
		digests[p.lock().Find(manifests.KindSource)[0].Digest] = true
	}
	assert.Len(t, digests, 1)
	assert.Equal(t, commit, p.locked(remote).Commit)

	p.spec("kubespray: {source: '" + remote + "', version: v9.9.9}")
	assert.Contains(t, p.Fail(1, "plan"), "no such tag, branch or commit")
}

func TestWorkingInsideTheCheckoutLeaksNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	require.NoError(t, mini.Write(p.Dir, p.up))
	p.Write("clusters/prod/hosts.ini", mini.Inventory+"[all:vars]\nansible_password=hunter2\n")
	for _, name := range []string{"inventory/other/hosts.ini", ".vault_pass", "contrib/x/terraform.tfstate", "venv/pyvenv.cfg", "contrib/credentials/a",
		"clusters/prod/artifacts/admin.conf", "clusters/staging/hosts.ini", "vault_pass.txt", "hosts.yml"} {
		p.Write(name, "hunter2")
	}
	p.Write("contrib/keys/id_ed25519", "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n")
	p.Write("spraycan.yaml", "name: prod\nkubespray: {source: .}\ninventories: [clusters/prod]\ncontroller: false\n"+
		strings.ReplaceAll(p.up.Spec(), "http://", "http://me:hunter2@"))

	result := p.build("first.bundle")
	assert.Contains(t, result.Stderr, "keys/id_ed25519")
	assert.NotContains(t, result.Stderr+result.Stdout+p.Read("spraycan.lock"), "hunter2")
	source := p.Read(blobIn("cache/spraycan", p.locked("kubespray").Digest))
	names := slices.Sorted(maps.Keys(entryOffsets(t, []byte(source))))
	assert.Contains(t, names, "cluster.yml")
	assert.NotContains(t, source, "hunter2", names)

	p.build("second.bundle")
	assert.Equal(t, p.sum("first.bundle"), p.sum("second.bundle"), "neither the lock nor a bundle is taken for source")
}

func TestATreeWithHolesIsRefused(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Write("outside/tasks/main.yml", "[]")
	require.NoError(t, os.Symlink("../../outside", p.Path("kubespray/roles/linked")))
	p.Write("kubespray/.gitmodules", "[submodule \"mine\"]\n\tpath = roles/mine\n")
	message := p.failBuild(2)
	assert.Contains(t, message, "roles/linked is a link")
	assert.Contains(t, message, "the submodule roles/mine")
}
