package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/mini"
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

func TestRefreshEditsTheSpecAndMovesNothingElse(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	digest := p.addImage("nginx:1.27")
	spec := "\ufeff# ours\r\n" + strings.ReplaceAll("name: prod\n"+miniSpec+"extra: {images: [nginx:1.27]}\n"+p.up.Spec()+"vars:\n  kube_version: '1.34.3' # approved\n", "\n", "\r\n")
	require.NoError(t, os.Chmod(p.Write("kept/spec.yaml", spec), 0o600))
	require.NoError(t, os.Remove(p.Path("spraycan.yaml")))
	require.NoError(t, os.Symlink("kept/spec.yaml", p.Path("spraycan.yaml")))
	p.Run("lock")
	first := p.Write("1.lock", p.Read("spraycan.lock"))
	p.addImage("nginx:1.27", "linux/amd64", "linux/arm64")

	assert.Contains(t, p.failRefresh(2, "--set", "kube_version=1.20.0"), "it supports "+mini.Newer)
	assert.Contains(t, p.failRefresh(2, "--set", "kube_version=v"+mini.Newer), `without a "v"`)
	assert.Contains(t, p.failRefresh(2, "--set", "kube_version"), "--set takes a variable and its value")
	assert.NotContains(t, p.failRefresh(2, "--set", "db_password=hunter2"), "hunter2")
	assert.Contains(t, p.failRefresh(2, "--kubespray", "2.31.0"), "kubespray.source does not follow the version, and holds v0.1.0")
	assert.Contains(t, p.failRefresh(2, "-o", "x"), "goes with --steps")
	assert.Contains(t, p.failRefresh(0, "--dry-run", "--set", "kube_versions=1"), `did you mean "kube_version"?`)
	dry := p.diffOf("refresh", "--dry-run", "--set", "kube_version="+mini.Newer, "--set", "tag=1.30")
	assert.Equal(t, p.Read("1.lock"), p.Read("spraycan.lock"))

	table := p.Run("refresh", "--set", "kube_version="+mini.Newer, "--set", "tag=1.30").Stdout
	assert.Regexp(t, `~ dl.k8s.io/release/\*/bin/linux/amd64/kubelet +v1.34.3 → v1.35.4 +amd64 +\d+ KiB\n`, table)
	assert.Contains(t, table, "0 added, 7 changed, 0 removed")
	assert.Equal(t, strings.Replace(spec, "1.34.3'", "1.35.4'", 1)+"  tag: \"1.30\"\r\n", p.Read("kept/spec.yaml"))
	info, err := os.Stat(p.Path("spraycan.yaml"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode())
	assert.Equal(t, digest, p.locked("nginx:1.27").Digest, "a moved tag is no part of this change")
	assert.Equal(t, dry, p.diffOf("diff", first, "spraycan.lock"))
	assert.Equal(t, []string{"docker.io/library/nginx"}, changedNames(p.diffOf("refresh", "--set", "tag=1.30", "--updates")))

	p.Write("hosts.ini", mini.Inventory+"[all:vars]\nkube_network_plugin=cilium\n")
	assert.Contains(t, p.failBuild(2, "--locked"), "quay.io/cilium/cilium:v1.19.3 is needed")
	assert.Contains(t, p.Fail(2, "diff", first, "hosts.ini"), "hosts.ini: not a spraycan lock")

	require.NoError(t, os.Rename(p.Path("kubespray"), p.Path("next")))
	p.Write("next/galaxy.yml", "version: 0.2.0\n")
	assert.Contains(t, p.diffOf("refresh", "--kubespray", "./next").Settings, manifests.Setting{Name: "kubespray", Old: "v0.1.0", New: "v0.2.0"})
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
		p.addChart(chartRepo, "web", "1.0.0", chartArchive(t, "web", "1.0.0", map[string]string{"README": version}))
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

func TestOldAndNewAreServedTogetherThroughAnUpgrade(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Fake("ansible-playbook", idleAnsible)
	oldImage := p.addImage("nginx:1.27")
	p.up.AddFile("https://example.org/tool", []byte("old"))
	p.spec(miniSpec + "vars: {kube_version: " + mini.Older + "}\nextra: {images: [nginx:1.27], files: [https://example.org/tool]}")
	p.build("1.tar")
	site := p.Serve("1.tar")
	p.Run("env", "create", "a", "-i", "hosts.ini")

	newImage := p.addImage("nginx:1.27", "linux/amd64", "linux/arm64")
	p.up.AddFile("https://example.org/tool", []byte("new"))
	diff := p.diffOf("refresh", "--set", "kube_version="+mini.Newer, "--updates")
	p.build("2.tar", "--locked", "--since", "1.tar")
	assert.Equal(t, diff, p.diffOf("diff", "1.tar", "2.tar"))
	warnings := p.Run("install", "2.tar", "--no-start").Stderr
	assert.Contains(t, warnings, "example.org/tool differs from that of prod/1")
	assert.Contains(t, warnings, "docker.io/library/nginx:1.27 differs from that of prod/1")

	get := func(path string) string {
		status, body := site.Get(path)
		require.Equal(t, http.StatusOK, status, path)
		return body
	}
	assert.Equal(t, "new", get("/files/example.org/tool"))
	assert.Equal(t, newImage, upstream.Checksum([]byte(get("/v2/docker.io/library/nginx/manifests/1.27"))))
	// Halfway through, a node that is not upgraded yet is told to run the new kube-proxy, and the other way round.
	for _, prefix := range []string{"", "/bundles/prod/1", "/bundles/prod/2"} {
		for _, version := range []string{mini.Older, mini.Newer} {
			get("/v2" + prefix + "/registry.k8s.io/kube-proxy/manifests/v" + version)
			kubelet := mini.KubeURL("kubelet", version, "amd64")
			assert.Equal(t, mini.Content(kubelet), get(prefix+"/files/"+strings.TrimPrefix(kubelet, "https://")))
		}
	}

	commands := p.Run("deploy", "a", "--dry-run").Stdout
	path := regexp.MustCompile(`@(\S+/overrides\.yml)`).FindStringSubmatch(commands)
	require.NotNil(t, path, commands)
	overrides, err := os.ReadFile(path[1])
	require.NoError(t, err)
	named := func(pattern string) string {
		match := regexp.MustCompile(regexp.QuoteMeta(site.URL) + pattern).FindSubmatch(overrides)
		require.NotNil(t, match, "%s", overrides)
		return string(match[1])
	}
	assert.Equal(t, "old", get(named(`(\S*/files)/`)+"/example.org/tool"))
	assert.Equal(t, oldImage, upstream.Checksum([]byte(get(named(`(/v2\S*/docker\.io)`)+"/library/nginx/manifests/1.27"))))
}
