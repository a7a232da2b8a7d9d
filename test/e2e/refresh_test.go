package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/mockgalaxy"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/pyindex"
	"github.com/spraycan/spraycan/test/upstream"
)

func (p *project) diffOf(args ...string) (diff manifests.Diff) {
	p.T.Helper()
	require.NoError(p.T, json.Unmarshal([]byte(p.Run(append(args, "--json")...).Stdout), &diff))
	return diff
}

// failRefresh requires that a refresh fails with code and changes neither spec nor lock, and returns its message.
func (p *project) failRefresh(code int, flags ...string) string {
	p.T.Helper()
	before := p.Read("spraycan.yaml") + p.Read("spraycan.lock")
	message := p.Fail(code, append([]string{"refresh"}, flags...)...)
	require.Equal(p.T, before, p.Read("spraycan.yaml")+p.Read("spraycan.lock"))
	return message
}

func changedNames(diff manifests.Diff) (names []string) {
	for _, change := range diff.Changed {
		names = append(names, change.Name)
	}
	return names
}

// addRelease serves a directory as a release of kubespray.
func (p *project) addRelease(tag, dir string) {
	archive := p.Expect(0, "tar", "-cz", "-C", filepath.Dir(dir), filepath.Base(dir)).Stdout
	p.up.AddFile(strings.Replace(releaseURL, "v2.31.0", tag, 1), []byte(archive))
}

func TestRefreshAloneTakesInEveryKindOfUpdate(t *testing.T) {
	p := newChartProject(t)
	need.Tool(t, "uv")
	index, galaxy := pyindex.Start(t), mockgalaxy.Start(t)
	var archive atomic.Value
	apt := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.FileServer(http.Dir(archive.Load().(string))).ServeHTTP(w, r)
	}))
	t.Cleanup(apt.Close)
	publish := func(version string) {
		dir, _ := debian.Vendor(t, "bookworm", "tool="+version)
		archive.Store(dir)
		index.Add(pyindex.Wheel("wheel_a-" + version + "-py3-none-any.whl"))
		galaxy.AddCollection("acme.top", version, nil)
		p.up.AddChart(chartRepo, "web", "1.0.0", upstream.Chart("web", "1.0.0", map[string]string{"README": version}))
		p.up.AddFile("https://example.org/latest", []byte(version))
		image, err := upstream.Index(version)
		require.NoError(t, err)
		_, err = p.up.Push("nginx:stable", image)
		require.NoError(t, err)
	}
	publish("1.0.0")
	index.Add(pyindex.Wheel("pip-25.0-py3-none-any.whl"))
	checksum := p.up.AddFile("https://example.org/fixed", []byte("fixed"))
	p.Write("galaxy.yml", "collections: [acme.top]")
	p.Write("spraycan.yaml", fmt.Sprintf(`name: prod
nodes: [{os: debian-12, repos: [{url: %[1]q, suites: [bookworm], components: [stable], key: "%[1]s/gpg"}]}]
controller: {python: system-3.11, index: %q}
galaxy: galaxy.yml
extra:
  files: [https://example.org/latest, {url: https://example.org/fixed, checksum: %q}]
  images: [nginx:stable]
  charts: [{repo: %q, name: web, version: 1.0.0}]
  packages: [tool]
  python: [wheel_a]
%s  https://galaxy.ansible.com: %s
`, apt.URL, index.URL, checksum, chartRepo, p.up.Spec(), galaxy.URL))
	p.Run("lock")
	assert.Contains(t, p.Run("refresh").Stdout, "prod/1 is unchanged")
	first := p.Read("spraycan.lock")

	publish("1.1.0")
	p.up.AddFile("https://example.org/fixed", []byte("tampered"))
	p.Run("lock")
	require.Equal(t, first, p.Read("spraycan.lock"), "only refresh moves what is locked")
	diff := p.diffOf("refresh")
	assert.Equal(t, []string{chartRepo + " web", "https://example.org/latest", "acme.top", "docker.io/library/nginx", "tool", "wheel-a"}, changedNames(diff))
	assert.Empty(t, slices.Concat(diff.Added, diff.Removed))
	assert.Equal(t, "prod/2", diff.To)

	p.up.Inject(upstream.Status(http.StatusNotFound, ""))
	assert.Contains(t, p.failRefresh(1), "the spec and the lock are unchanged")
}

func TestRefreshFromRealReleaseToRealReleaseIsTheDifferenceOfTheirGoldens(t *testing.T) {
	t.Parallel()
	data, p := need.Shared(t, "kubespray"), newProject(t)
	var refs [2][]string
	accept, entries := "accept:\n", map[string]string{}
	for i, release := range []string{"v2.30.0", "v2.31.0"} {
		var golden struct {
			Files  []struct{ Name, URL string }
			Images []string
		}
		raw, err := os.ReadFile(filepath.Join(data, "golden", release, "mixed-arch.json"))
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(raw, &golden))
		p.addRelease(release, filepath.Join(data, "fixtures", release))
		for _, file := range golden.Files {
			if entries[file.URL] == "" {
				accept += fmt.Sprintf("  - {ref: %q, checksum: %q, reason: a stand-in}\n", file.URL, p.up.AddFile(file.URL, []byte(file.URL)))
			}
			refs[i], entries[file.URL] = append(refs[i], file.URL), fmt.Sprint(file.Name, strings.Contains(file.URL, "arm64"))
		}
		for _, image := range golden.Images {
			p.addImage(image, "linux/amd64", "linux/arm64")
			refs[i] = append(refs[i], image)
			entries[image], _, _ = strings.Cut(image, ":")
		}
	}
	p.spec(fmt.Sprintf("kubespray: {version: v2.30.0}\ninventories: [%q]\ncontroller: false\n%s", filepath.Join(data, "cases/mixed-arch"), accept+waiveOS))
	p.Run("lock")
	diff := p.diffOf("refresh", "--kubespray", "2.31.0")

	var gone, come, addedOrRemoved []string
	for _, change := range slices.Concat(diff.Added, diff.Changed, diff.Removed) {
		if change.Kind == manifests.KindSource {
			continue
		}
		if change.Old != nil {
			gone = append(gone, change.Old.Ref)
		}
		if change.New != nil {
			come = append(come, change.New.Ref)
		}
		if change.Old != nil && change.New != nil {
			assert.Equal(t, entries[change.Old.Ref], entries[change.New.Ref], "a change is one entry of kubespray's, on one platform")
			assert.NotEqual(t, change.Old.Version, change.New.Version)
		} else {
			addedOrRemoved = append(addedOrRemoved, change.Name)
		}
	}
	without := func(all, some []string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(all), func(ref string) bool { return slices.Contains(some, ref) }))))
	}
	assert.ElementsMatch(t, without(refs[0], refs[1]), gone)
	assert.ElementsMatch(t, without(refs[1], refs[0]), come)
	const calico = "https://github.com/projectcalico/calico/"
	assert.Equal(t, []string{calico + "raw/*/manifests/crds.yaml", calico + "archive/*.tar.gz"}, addedOrRemoved, "all else is a new version")
	assert.Contains(t, diff.Settings, manifests.Setting{Name: "kubernetes", Old: "1.34.3", New: "1.35.4"})
	assert.Empty(t, diff.Jumps)
}
