package site

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/bundletest"
)

// served is all that a site gives out: each bundle's lock and tables, and the bytes of its store
// and binary. A bundle.json also says how its bundle travelled, so those are left out.
func served(t require.TestingT, s *Site) map[string]string {
	bundles, err := s.Bundles()
	require.NoError(t, err)
	all := map[string]string{}
	for _, b := range bundles {
		all[b.ID()] = fmt.Sprint(string(b.Lock.Marshal()), b.Tables)
	}
	files, _ := filepath.Glob(s.path("blobs/sha256/*"))
	for _, file := range append(files, s.Binary()) {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		if !bytes.HasPrefix(data, []byte("{\n \"format\"")) {
			all[filepath.Base(file)] = store.Describe(data).Digest
		}
	}
	return all
}

// changed returns the next release of a spec, with one to three random changes.
func changed(r *rapid.T, spec bundletest.Spec) bundletest.Spec {
	spec.Sequence++
	spec.Files, spec.Paths = maps.Clone(spec.Files), maps.Clone(spec.Paths)
	for range rapid.IntRange(1, 3).Draw(r, "changes") {
		url := rapid.SampledFrom(slices.Sorted(maps.Keys(spec.Files))).Draw(r, "file")
		content, next := spec.Files[url], fmt.Sprintf("https://example.org/v%d/%s", spec.Sequence, filepath.Base(url))
		at, seed := rapid.IntRange(0, len(content)).Draw(r, "at"), rapid.Byte().Draw(r, "seed")
		edited := content[:at] + bundletest.Noise(seed, int(seed)) + content[min(at+int(seed)/2, len(content)):]
		switch rapid.SampledFrom([]string{"upgrade", "edit", "replace", "copy", "drop", "image", "index", "binary"}).Draw(r, "change") {
		case "upgrade":
			delete(spec.Files, url)
			spec.Files[next] = edited
		case "edit":
			spec.Files[url] = edited
		case "replace":
			spec.Files[next] = bundletest.Noise(seed, at)
		case "copy":
			spec.Files[next+"-copy"] = content
		case "drop":
			if len(spec.Files) > 1 {
				delete(spec.Files, url)
			}
		case "image":
			spec.Images = []bundletest.Image{{Ref: "nginx:1", Content: fmt.Sprint(seed % 2)}}
		case "index":
			spec.Paths["apt/Packages"] += fmt.Sprintln("Package:", seed)
		case "binary":
			spec.Spraycan = fmt.Sprintf("v%d.0.0", spec.Sequence)
		}
	}
	return spec
}

func TestAChainOfDeltasGivesTheSameSiteAsFullBundles(t *testing.T) {
	// A case is up to six installs, so a quarter of the usual number is run.
	checks := flag.Lookup("rapid.checks").Value
	usual, err := strconv.Atoi(checks.String())
	require.NoError(t, errors.Join(err, checks.Set(strconv.Itoa(usual/4))))
	defer func() { _ = checks.Set(strconv.Itoa(usual)) }()
	first := bundletest.Spec{
		Sequence: 1, Spraycan: "v1.0.0", Paths: map[string]string{"apt/Packages": bundletest.Noise(2, 5000)},
		Files: map[string]string{"https://example.org/v1/a": bundletest.Noise(0, 9000), "https://example.org/v1/b": string(make([]byte, 6000))},
	}
	base := bundletest.New(t, first)
	options := InstallOptions{Pub: base.Pub, Addresses: []string{"site:80"}, Transport: PlainHTTP}
	rapid.Check(t, func(r *rapid.T) {
		add := func(dir string, b *bundletest.Bundle) map[string]string {
			s, err := Install(t.Context(), dir, b.Reader(), options)
			require.NoError(r, err)
			return served(r, s)
		}
		byDelta, byFull := t.TempDir(), t.TempDir()
		before := add(byDelta, base)
		add(byFull, base)
		for spec, last, steps := first, base, rapid.IntRange(1, 2).Draw(r, "steps"); steps > 0; steps-- {
			spec = changed(r, spec)
			full := bundletest.New(t, spec)
			onLast := spec
			onLast.Since = last
			delta := bundletest.New(t, onLast)
			for blob, entry := range delta.Manifest.Carried() {
				require.NotContains(r, last.Manifest.Blobs(), blob)
				require.NotEqual(r, last.Manifest.Lock.Installer, blob.Digest)
				require.LessOrEqual(r, entry.Size, blob.Size)
			}
			after := add(byDelta, delta)
			require.Equal(r, add(byFull, full), after)
			delete(before, "spraycan")
			require.Subset(r, after, before, "an import deletes nothing")
			last, before = delta, after
		}
	})
}

const (
	keptURL = "https://example.org/kept"
	nextURL = "https://example.org/v2/kubelet"
)

var oldKubelet = bundletest.Noise(0, 20_000)

func baseAndDelta(t *testing.T) (base, delta *bundletest.Bundle) {
	base = bundletest.New(t, bundletest.Spec{Files: map[string]string{keptURL: "kept", "https://example.org/v1/kubelet": oldKubelet}})
	return base, bundletest.New(t, bundletest.Spec{Sequence: 2, Since: base, Files: map[string]string{keptURL: "kept", nextURL: oldKubelet + "2"}})
}

// spoil changes a blob's first byte, and leaves its size.
func spoil(t *testing.T, s *Site, content string) string {
	path := s.Store().Path(store.Describe([]byte(content)).Digest)
	require.NoError(t, os.WriteFile(path, []byte("!"+content[1:]), 0o644))
	return path
}

func TestADeltaIsJudgedByWhatTheSiteHasBeforeItsContentIsRead(t *testing.T) {
	t.Parallel()
	base, delta := baseAndDelta(t)
	parent := t.TempDir()
	dir := filepath.Join(parent, "site")
	refusal := func() string {
		before := contentOf(t, parent)
		head := delta.Bytes[:bytes.LastIndex(delta.Bytes, []byte("blobs/sha256/"))]
		_, err := Install(t.Context(), dir, io.MultiReader(bytes.NewReader(head), iotest.ErrReader(io.ErrClosedPipe)), optionsFor(base))
		require.Equal(t, 4, fault.ExitCode(err), "%v", err)
		assert.Equal(t, before, contentOf(t, parent))
		return err.Error()
	}
	assert.Regexp(t, `(?s)a delta on prod/1.*kept is incomplete.*v2/kubelet is a patch.*binary.*install prod/1 first`, refusal())

	s := install(t, dir, base)
	old := spoil(t, s, oldKubelet)
	assert.Regexp(t, `site:\n  \S*v2/kubelet is a patch on an older version: the site's \S* is damaged\ninstall`, refusal())
	install(t, dir, base)
	spoil(t, s, "kept")
	assert.Regexp(t, `site:\n  \S*kept is incomplete: the site's \S* is damaged\ninstall`, refusal())

	install(t, dir, bundletest.New(t, bundletest.Spec{Name: "other", Files: map[string]string{"https://example.org/another-name": "kept"}}))
	once := served(t, install(t, dir, delta))
	spoil(t, s, oldKubelet+"2")
	assert.Equal(t, once, served(t, install(t, dir, delta)), "a delta repairs what it carries")
	require.NoError(t, os.Remove(old))
	install(t, dir, delta)
}

func TestAPatchCountsAsTheSpaceOfItsResult(t *testing.T) {
	t.Parallel()
	base, delta := baseAndDelta(t)
	s, m := install(t, t.TempDir(), base), delta.Manifest
	require.True(t, m.Entries[0].IsPatch())
	huge := manifests.Blob{Digest: m.Entries[0].Decoded.Digest, Size: 1 << 60}
	m.Entries[0].Decoded, m.Lock.Artifacts[1].Blob, m.Files["example.org/v2/kubelet"] = huge, huge, huge
	_, err := s.stage(t.Context(), &bundle.Reader{Manifest: m}, InstallOptions{})
	assert.Equal(t, 1, fault.ExitCode(err))
	assert.ErrorContains(t, err, "needs 1.0 EiB")
}

func TestHoldingsLeaveOutWhatIsLostOrDamaged(t *testing.T) {
	t.Parallel()
	base, delta := baseAndDelta(t)
	dir := t.TempDir()
	install(t, dir, base)
	s := install(t, dir, delta)
	holdings, warnings := s.quickHoldings()
	assert.Len(t, holdings.Blobs, 3)
	assert.Equal(t, base.Manifest.Lock.Installer, holdings.Installer)
	assert.Empty(t, warnings)

	later := time.Now().Add(time.Minute)
	require.NoError(t, os.Chtimes(spoil(t, s, "kept"), later, later))
	require.NoError(t, os.Chtimes(spoil(t, s, oldKubelet), later, time.Unix(1, 0)))
	require.NoError(t, s.Store().Remove(store.Describe([]byte(oldKubelet+"2")).Digest))
	require.NoError(t, os.Remove(s.Binary()))
	holdings, warnings = s.quickHoldings()
	assert.Equal(t, []string{store.Describe([]byte(oldKubelet)).Digest}, slices.Collect(maps.Keys(holdings.Blobs)), "only its bytes tell")
	assert.Contains(t, warnings[0], keptURL)
	holdings, _, err := s.verify(t.Context())
	assert.ErrorIs(t, err, fault.Mismatch)
	assert.Empty(t, holdings.Blobs)
	assert.Empty(t, holdings.Files)
	assert.Empty(t, holdings.Installer)
}
