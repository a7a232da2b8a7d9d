package prune

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/cluster/controller"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/bundletest"
)

func install(t *testing.T, dir string, spec bundletest.Spec) (*site.Site, error) {
	b := bundletest.New(t, spec)
	return site.Install(t.Context(), dir, b.Reader(), site.InstallOptions{Pub: b.Pub, Addresses: []string{"127.0.0.1:1"}, AllowOlder: true})
}

// newSite has prod/1, prod/2 and so on, with these versions of Kubernetes. Only the first has an addon.
func newSite(t *testing.T, versions ...string) (s *site.Site) {
	dir := t.TempDir()
	for i, version := range versions {
		var err error
		s, err = install(t, dir, bundletest.Spec{
			Sequence: i + 1, Files: map[string]string{"https://dl.k8s.io/release/" + version + ".0/bin/linux/amd64/kubelet": fmt.Sprint(i)},
			Edit: func(lock *manifests.Lock, put func([]byte) manifests.Blob) {
				lock.Artifacts[0].Origin = manifests.OriginDownloads
				if i == 0 {
					lock.Addons = []manifests.LockedAddon{{Name: "multus", Blob: put([]byte("multus"))}}
				}
			},
		})
		require.NoError(t, err)
	}
	return s
}

func write(t *testing.T, path string, data []byte) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, data, 0o644))
}

func ok(action, bundle string) environment.Run {
	return environment.Run{Action: action, Bundle: bundle, Ended: time.Now()}
}

func failed(action, bundle string) environment.Run {
	return environment.Run{Action: action, Bundle: bundle, Ended: time.Now(), Status: 2}
}

func TestWhichBundlesStay(t *testing.T) {
	t.Parallel()
	s := newSite(t, "v1.32", "v1.32", "v1.33", "v1.33", "v1.34", "v1.35")
	type runs = []environment.Run
	for name, c := range map[string]struct {
		pin, upgrading string
		runs           runs
		options        Options
		want           string
	}{
		"the newest of each release ahead":  {pin: "prod/1", want: "1 4 5 6"},
		"a step that is released":           {pin: "prod/1", options: Options{Release: []string{"prod/4"}}, want: "1 5 6"},
		"no step behind":                    {pin: "prod/5", want: "5 6"},
		"one that is asked for":             {pin: "prod/6", options: Options{Keep: []string{"prod/2"}}, want: "2 6"},
		"an upgrade that goes on":           {pin: "prod/2", upgrading: "prod/3", want: "2 3 4 5 6"},
		"an upgrade that is done":           {pin: "prod/6", runs: runs{ok("deploy", "prod/5"), ok("upgrade", "prod/6")}, want: "6"},
		"a pin that moved without a run":    {pin: "prod/6", runs: runs{ok("deploy", "prod/5")}, want: "5 6"},
		"an upgrade whose addons failed":    {pin: "prod/6", runs: runs{ok("deploy", "prod/5"), failed("upgrade", "prod/6")}, want: "5 6"},
		"an upgrade that was killed":        {pin: "prod/6", runs: runs{ok("deploy", "prod/5"), {Action: "upgrade", Bundle: "prod/6"}}, want: "5 6"},
		"a failed upgrade, then another":    {pin: "prod/2", upgrading: "prod/4", runs: runs{failed("upgrade", "prod/3"), failed("upgrade", "prod/4")}, want: "2 3 4 5 6"},
		"addons from another bundle":        {pin: "prod/6", runs: runs{ok("deploy", "prod/6"), ok("addon-apply", "prod/2")}, want: "2 6"},
		"an addon that the pin has dropped": {pin: "prod/6", runs: runs{ok("deploy", "prod/1"), ok("upgrade", "prod/6")}, want: "1 6"},
		"a cluster that was reset":          {pin: "prod/6", runs: runs{ok("deploy", "prod/1"), ok("reset", "prod/6")}, want: "6"},
	} {
		state, err := json.Marshal(environment.Environment{Bundle: c.pin, Upgrading: c.upgrading, Runs: c.runs})
		require.NoError(t, err)
		write(t, s.EnvironmentsDir()+"/a/environment.json", state)
		c.options.DryRun = true
		plan, err := Run(t.Context(), s, c.options)
		require.NoError(t, err, name)
		kept := ""
		for _, id := range plan.ids(true) {
			kept += " " + filepath.Base(id)
		}
		assert.Equal(t, c.want, kept[1:], name)
	}
	for _, options := range []Options{{Release: []string{"prod/6"}}, {Release: []string{"prod/7"}}, {Keep: []string{"prd/1"}}} {
		_, err := Run(t.Context(), s, options)
		assert.ErrorIs(t, err, fault.Usage, options)
	}
}

func TestNothingIsFreedOnAGuess(t *testing.T) {
	t.Parallel()
	for want, spoil := range map[string]func(s *site.Site, env string){
		"is damaged":           func(_ *site.Site, env string) { write(t, env+"/environment.json", []byte(`{"bun`)) },
		"is a directory":       func(_ *site.Site, env string) { write(t, env+"/environment.json/x", nil) },
		"is gone":              func(_ *site.Site, env string) { write(t, env+"/logs/0001.log", nil) },
		"which the site lacks": func(_ *site.Site, env string) { write(t, env+"/environment.json", []byte(`{"bundle": "prod/01"}`)) },
		"no such file":         func(_ *site.Site, env string) { require.NoError(t, os.Symlink("unmounted", env)) },
		"restore it":           func(s *site.Site, _ string) { require.NoError(t, os.Remove(s.EnvironmentsDir())) },
		"in use by another command": func(s *site.Site, _ string) {
			creating, err := environment.New(s, "a", "prod/1")
			require.NoError(t, err)
			t.Cleanup(creating.Unlock)
		},
		"install it again": func(s *site.Site, _ string) { damageManifest(t, s, 1) },
	} {
		s := newSite(t, "v1", "v1")
		spoil(s, s.EnvironmentsDir()+"/a")
		before, _ := filepath.Glob(s.Dir() + "/blobs/sha256/*")
		require.NotEmpty(t, before)
		_, err := Run(t.Context(), s, Options{})
		assert.ErrorContains(t, err, want)
		after, _ := filepath.Glob(s.Dir() + "/blobs/sha256/*")
		assert.Equal(t, before, after, want)
		assert.Len(t, s.List(), 2, want)
	}
}

func damageManifest(t *testing.T, s *site.Site, index int) {
	var state struct {
		Bundles []struct{ Manifest manifests.Blob }
	}
	data, err := os.ReadFile(s.Dir() + "/site.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &state))
	write(t, s.Store().Path(state.Bundles[index].Manifest.Digest), []byte("{"))
}

func TestALinkedEnvironmentCountsAndADamagedBundleCanGo(t *testing.T) {
	t.Parallel()
	s, elsewhere := newSite(t, "v1", "v1", "v1"), t.TempDir()
	write(t, elsewhere+"/environment.json", []byte(`{"bundle": "prod/2"}`))
	require.NoError(t, os.Symlink(elsewhere, s.EnvironmentsDir()+"/a"))
	write(t, s.Dir()+"/blobs/sha256/notes.txt", nil)
	damageManifest(t, s, 0)
	plan, err := Run(t.Context(), s, Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"prod/1"}, plan.ids(false))
	assert.False(t, s.Store().Has(store.Describe([]byte("0"))))
	assert.Empty(t, s.Status(time.Time{}).Warnings)
	assert.FileExists(t, s.Dir()+"/blobs/sha256/notes.txt")
}

func TestToolsGoWithTheLastBundleThatUsesThem(t *testing.T) {
	t.Parallel()
	dir, tarball := t.TempDir(), string(make([]byte, 1024))
	var s *site.Site
	var tools []*controller.Tools
	for i := range 2 {
		var err error
		s, err = install(t, dir, bundletest.Spec{Sequence: i + 1, Paths: map[string]string{
			"galaxy/collections/a-b-1.tar": tarball, fmt.Sprintf("galaxy/roles/r%d.tar", i): tarball,
		}})
		require.NoError(t, err)
		b, err := s.Find("")
		require.NoError(t, err)
		made, err := controller.Prepare(t.Context(), b.Manifest, s.Store(), s.ToolsDir(), nil)
		require.NoError(t, err)
		tools = append(tools, made)
	}
	write(t, tools[1].Roles+".123/of a killed attempt", nil)
	write(t, s.ToolsDir()+"/notes.txt", nil)
	_, err := Run(t.Context(), s, Options{})
	require.NoError(t, err)
	want := []string{s.ToolsDir() + "/notes.txt"}
	for _, link := range []string{tools[1].Roles, tools[0].Collections} {
		target, err := filepath.EvalSymlinks(link)
		require.NoError(t, err)
		want = append(want, link, filepath.Join(s.ToolsDir(), filepath.Base(target)))
	}
	left, _ := filepath.Glob(s.ToolsDir() + "/*")
	assert.ElementsMatch(t, want, left)
}

func TestAPrunedNumberIsNeverGivenToAnotherLock(t *testing.T) {
	t.Parallel()
	dir, first := t.TempDir(), bundletest.Spec{Files: map[string]string{"https://example.org/a": "a"}}
	_, err := install(t, dir, first)
	require.NoError(t, err)
	s, err := install(t, dir, bundletest.Spec{Sequence: 2})
	require.NoError(t, err)
	_, err = Run(t.Context(), s, Options{})
	require.NoError(t, err)

	_, err = install(t, dir, bundletest.Spec{Files: map[string]string{"https://example.org/a": "forked"}})
	assert.ErrorContains(t, err, "had prod/1 until it was pruned, with another lock")
	first.Installer = "the same lock, packed by another binary"
	_, err = install(t, dir, first)
	assert.NoError(t, err)
}

func TestAnEnvironmentIsNeverPinnedBehindAPrunesBack(t *testing.T) {
	t.Parallel()
	pruning := newSite(t, "v1", "v1")
	creating, err := site.Open(pruning.Dir())
	require.NoError(t, err)
	thaw, err := pruning.Freeze()
	require.NoError(t, err)
	_, err = environment.New(creating, "a", "prod/1")
	assert.ErrorContains(t, err, "is being pruned")

	// The prune is killed here, and so leaves the bundle's blobs.
	require.NoError(t, pruning.Forget([]string{"prod/1"}))
	thaw()
	env, err := environment.New(creating, "a", "prod/1")
	require.NoError(t, err)
	defer env.Unlock()
	_, err = env.Site().Find("prod/1")
	assert.ErrorIs(t, err, fault.Missing)
}

func TestABundleOfTheFirstReleaseStaysUnlessAnEnvironmentHasUsedIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, "v1.32", "v1.32", "v1.32")
	stateFile := filepath.Join(s.Dir(), "site.json")
	state, err := os.ReadFile(stateFile)
	require.NoError(t, err)
	write(t, stateFile, regexp.MustCompile(`("tracked": ?)true`).ReplaceAll(state, []byte("${1}false")))
	s, err = site.Open(s.Dir())
	require.NoError(t, err)
	runs := []environment.Run{ok("deploy", "prod/2"), ok("upgrade", "prod/3")}
	state, err = json.Marshal(environment.Environment{Bundle: "prod/3", Runs: runs})
	require.NoError(t, err)
	write(t, s.EnvironmentsDir()+"/a/environment.json", state)

	plan, err := Run(t.Context(), s, Options{DryRun: true})
	require.NoError(t, err)
	assert.Equal(t, []string{"prod/2"}, plan.ids(false))
	plan, err = Run(t.Context(), s, Options{DryRun: true, Release: []string{"prod/1"}})
	require.NoError(t, err)
	assert.Equal(t, []string{"prod/1", "prod/2"}, plan.ids(false))
}
