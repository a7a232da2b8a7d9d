package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/upstream"
)

// project is a user on the connected side, with a simulated upstream.
type project struct {
	*harness.User
	up *upstream.Server
}

// patience is how long a test waits for what must come. Only a failure uses it up.
const patience = 3 * time.Minute

const miniSpec = "kubespray: {source: kubespray}\ninventories: [hosts.ini]\ncontroller: false\n"

const waiveOS = `waive:
  - {gap: os-packages, reason: no repository is simulated}
  - {gap: docker-repository, reason: the same}
`

func newProject(t *testing.T) *project {
	p := &project{harness.New(t), upstream.Start()}
	t.Cleanup(p.up.Close)
	return p
}

// newMiniProject also has the miniature tree, an inventory, and a spec for them.
func newMiniProject(t *testing.T) *project {
	p := newProject(t)
	require.NoError(t, mini.Write(p.Path("kubespray"), p.up))
	p.Write("hosts.ini", mini.Inventory)
	p.spec(miniSpec)
	p.up.TakeRequests()
	return p
}

// newInstalled has 1.tar of the miniature tree in its site. Its hosts do not exist, so its
// ansible-playbook does nothing.
func newInstalled(t *testing.T) *project {
	t.Parallel()
	p := newMiniProject(t)
	p.build("1.tar")
	p.install("1.tar")
	p.Fake("ansible-playbook", idleAnsible)
	return p
}

const idleAnsible = "#!/bin/sh\n"

// spec writes a spec named prod with these lines, and the upstreams so far.
func (p *project) spec(lines string) {
	p.Write("spraycan.yaml", "name: prod\n"+lines+"\n"+p.up.Spec())
}

func (p *project) build(output string, flags ...string) harness.Result {
	p.T.Helper()
	return p.Run(append([]string{"build", "--key", p.Key, "-o", output}, flags...)...)
}

// failBuild requires that a build fails with code and leaves no bundle, and returns its message.
func (p *project) failBuild(code int, flags ...string) string {
	p.T.Helper()
	message := p.Fail(code, append([]string{"build", "--key", p.Key, "-o", "failed.tar"}, flags...)...)
	require.Empty(p.T, p.glob("*failed.tar*"))
	return message
}

// install puts a bundle in the user's site, at an address where nothing answers.
func (p *project) install(bundle string, flags ...string) {
	p.T.Helper()
	p.Run(append([]string{"install", bundle, "--pub", p.Pub, "--address", "127.0.0.1:1", "--no-start"}, flags...)...)
}

func (p *project) addImage(reference string, platforms ...string) string {
	digest, err := p.up.AddImage(reference, platforms...)
	require.NoError(p.T, err)
	return digest
}

func (p *project) lock() *manifests.Lock {
	lock, err := manifests.LoadLock(p.Path("spraycan.lock"))
	require.NoError(p.T, err)
	return lock
}

func (p *project) locked(ref string) manifests.Artifact {
	p.T.Helper()
	for _, artifact := range p.lock().Artifacts {
		if artifact.Ref == ref {
			return artifact
		}
	}
	require.Failf(p.T, "not in the lock", "%s", ref)
	return manifests.Artifact{}
}

func (p *project) sum(name string) string { return upstream.Checksum([]byte(p.Read(name))) }

func (p *project) glob(pattern string) []string {
	paths, err := filepath.Glob(p.Path(pattern))
	require.NoError(p.T, err)
	return paths
}

// blobIn returns the path of a blob in a cache or a site.
func blobIn(store, digest string) string {
	return store + "/blobs/sha256/" + strings.TrimPrefix(digest, "sha256:")
}

// planJSON is the documented output of `plan --json`.
type planJSON struct {
	Kubespray string `json:"kubespray"`
	Artifacts []struct {
		Kind, Ref, Checksum, Origin, Why string
		Platforms                        []string
	} `json:"artifacts"`
}

func planOf(u *harness.User, flags ...string) (plan planJSON) {
	u.T.Helper()
	require.NoError(u.T, json.Unmarshal([]byte(u.Run(append([]string{"plan", "--json"}, flags...)...).Stdout), &plan))
	return plan
}

func (p planJSON) refs(kind string) (refs []string) {
	for _, artifact := range p.Artifacts {
		if artifact.Kind == kind {
			refs = append(refs, artifact.Ref)
		}
	}
	return refs
}

// contentsOf maps each path below dir to the checksum of its file.
func contentsOf(t *testing.T, dir string) map[string]string {
	contents := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && entry.Type().IsRegular() {
			data, err = os.ReadFile(path)
		}
		contents[path] = upstream.Checksum(data)
		return err
	}))
	return contents
}
