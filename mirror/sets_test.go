package mirror

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
)

// A later version may word a reason anew, and has to take an earlier lock as it is.
func TestALockOutlivesTheWordingOfAReason(t *testing.T) {
	asking := func(ref, why string) set {
		return set{name: "packages", needs: []manifests.Need{{Ref: ref, Why: why}}}
	}
	locked := asking("docker-ce=28.3", "container_manager is docker")
	earlier := &manifests.Lock{
		Sets:      map[string]string{locked.name: locked.request()},
		Artifacts: []manifests.Artifact{{Need: locked.needs[0], Set: locked.name}},
	}
	m, lock := &Mirror{options: Options{Earlier: earlier, Frozen: true}}, &manifests.Lock{}
	require.NoError(t, m.lockSet(t.Context(), asking("docker-ce=28.3", "container_manager is docker, at docker_version"), lock))
	assert.Equal(t, earlier, lock)
	assert.ErrorContains(t, m.lockSet(t.Context(), asking("docker-ce=28.4", "container_manager is docker"), lock), "another list")
}

// These are the digests that the first release wrote. With others, `build --locked` would refuse its locks.
func TestSetsKeepTheirDigests(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"spraycan.yaml": "name: prod\ngalaxy: galaxy.yml\nextra: {python: [kubernetes]}\nsite: {arch: amd64}\n",
		"galaxy.yml": `
roles: ["a.b,1", {src: "git+https://a.org/r.git", version: v2, name: r}]
collections: [{name: a.c, version: ">=1", source: "https://hub.a.org"}, "git+https://a.org/c.git#/sub,main"]
`,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	spec, err := manifests.LoadSpec(filepath.Join(dir, "spraycan.yaml"))
	require.NoError(t, err)
	m, err := New(spec, Options{Cache: t.TempDir()})
	require.NoError(t, err)
	wants := Wants{Requirements: []byte("ansible==10.7.0\n")}
	for _, system := range []string{"debian-12", "rocky-9"} {
		repo := manifests.Repo{URL: "https://me:pw@a.org/r", Suites: []string{"s"}, Keys: []string{"https://a.org/key"}}
		wants.Packages = append(wants.Packages, Packages{
			Node:  manifests.Node{OS: system, Arch: "amd64", Repos: []manifests.Repo{repo}},
			Needs: []manifests.Need{{Ref: "curl", Why: "any words"}, {Ref: "python3"}}, Optional: []string{"python3"},
		})
	}
	sets, err := m.sets(wants)
	require.NoError(t, err)
	digests := map[string]string{}
	for _, s := range sets {
		digests[s.name] = s.request()
	}
	assert.Equal(t, map[string]string{
		"apt/debian-12/amd64": "sha256:f0025fde4dad6453f902b4146baaf1335d8c43496f7cbe5ca39936af5b67ca06",
		"galaxy":              "sha256:51222516a3b399ad77487c382bd89e20c12a72562bd7a108e1f381d377ed0c0c",
		"python":              "sha256:61a49cfe8ddbbe958cc05ed5933195e4f9bf661821cfe3db6fb3bfa88bf4611e",
		"rpm/rocky-9/amd64":   "sha256:233bcbeaa01480d4259a72ef42dda19ab9cd97fb6e5cf4c97184057a019e54c7",
	}, digests)
}
