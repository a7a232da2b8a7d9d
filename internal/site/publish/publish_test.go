package publish

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/test/bundletest"
)

func TestMain(m *testing.M) {
	// No test may find the logins of whoever runs it.
	for _, name := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		os.Setenv(name, "/nonexistent")
	}
	os.Unsetenv("REGISTRY_AUTH_FILE")
	m.Run()
}

func install(t *testing.T, specs ...bundletest.Spec) (s *site.Site) {
	t.Helper()
	dir := t.TempDir()
	for _, spec := range specs {
		b := bundletest.New(t, spec)
		var err error
		s, err = site.Install(t.Context(), dir, b.Reader(), site.InstallOptions{Pub: b.Pub, Addresses: []string{"site:80"}, Transport: site.PlainHTTP})
		require.NoError(t, err)
	}
	return s
}

// run publishes to one target, requires an exit code, and returns the outcome and the error's text.
func run(t *testing.T, code int, s *site.Site, options Options, names ...string) (Outcome, string) {
	t.Helper()
	p, err := newPublisher(options)
	require.NoError(t, err)
	report, err := p.fromSite(t.Context(), s.Dir(), names)
	require.Equal(t, code, fault.ExitCode(err), "%v", err)
	return report.Targets[0], fmt.Sprint(err)
}

// flip damages a file in place, and keeps its size.
func flip(t *testing.T, path string) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	data[len(data)-1] ^= 1
	require.NoError(t, os.WriteFile(path, data, 0o644))
}

func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, name))
			files[name] = string(data)
		}
		return err
	}))
	return files
}

func TestADirectoryIsFilledOnceAndRepaired(t *testing.T) {
	t.Parallel()
	s := install(t,
		bundletest.Spec{Files: map[string]string{"https://a.org/kept": "kept", "https://a.org/latest": "one"}},
		bundletest.Spec{Sequence: 2, Files: map[string]string{"https://a.org/kept": "kept", "https://a.org/latest": "two"}, Paths: map[string]string{"apt/key.asc": ""}})
	dir := filepath.Join(t.TempDir(), "www")
	planned, _ := run(t, 0, s, Options{Dir: dir, DryRun: true})
	assert.NoDirExists(t, dir)
	first, _ := run(t, 0, s, Options{Dir: dir})
	assert.Equal(t, planned, first)
	assert.Equal(t, [3]int{4, 3, 10}, [3]int{first.Uploaded, first.Linked, int(first.Bytes)})
	want := map[string]string{
		"files/a.org/kept": "kept", "bundles/prod/1/files/a.org/kept": "kept", "bundles/prod/2/files/a.org/kept": "kept",
		"files/a.org/latest": "two", "bundles/prod/1/files/a.org/latest": "one", "bundles/prod/2/files/a.org/latest": "two",
		"bundles/prod/2/apt/key.asc": "",
	}
	assert.Equal(t, want, filesIn(t, dir))
	second, _ := run(t, 0, s, Options{Dir: dir})
	assert.Empty(t, second.Changes)
	assert.Equal(t, 7, second.Present)

	want["files/theirs"] = "not ours"
	require.NoError(t, os.WriteFile(dir+"/files/theirs", []byte("not ours"), 0o644))
	flip(t, dir+"/files/a.org/kept")
	assert.Equal(t, "kepu", filesIn(t, dir)["bundles/prod/1/files/a.org/kept"], "they are one file")
	refused, _ := run(t, 1, s, Options{Dir: dir})
	assert.Empty(t, refused.Changes, "damage cannot be told from an edit")
	repaired, _ := run(t, 0, s, Options{Dir: dir, Overwrite: true})
	assert.Equal(t, [2]int{1, 2}, [2]int{repaired.Uploaded, repaired.Linked})
	assert.True(t, repaired.Changes[0].Replaced)
	assert.Equal(t, want, filesIn(t, dir))

	only := t.TempDir()
	run(t, 0, s, Options{Dir: only}, "prod/1")
	assert.Equal(t, "one", filesIn(t, only)["files/a.org/latest"])
	assert.NoDirExists(t, only+"/bundles/prod/2")
}

func TestWhatPublishWroteEarlierMovesOn(t *testing.T) {
	t.Parallel()
	spec := func(sequence int, content string) bundletest.Spec {
		return bundletest.Spec{
			Sequence: sequence, Files: map[string]string{"https://a.org/latest": content},
			Paths: map[string]string{"apt/key.asc": content, "apt/d/InRelease": content},
		}
	}
	s, dir := install(t, spec(1, "one"), spec(2, "two")), t.TempDir()
	run(t, 0, s, Options{Dir: dir}, "prod/1")
	require.NoError(t, os.RemoveAll(dir+"/bundles/prod/1"))
	run(t, 0, s, Options{Dir: dir})
	assert.Equal(t, "two", filesIn(t, dir)["files/a.org/latest"])

	resigned := spec(2, "two")
	resigned.Paths = spec(2, "signed again").Paths
	run(t, 0, install(t, resigned), Options{Dir: dir})
	assert.Equal(t, "signed again", filesIn(t, dir)["bundles/prod/2/apt/key.asc"])

	before := filesIn(t, dir)
	_, message := run(t, 1, install(t, spec(2, "a namesake")), Options{Dir: dir})
	assert.Contains(t, message, "bundles/prod/2/files/a.org/latest: the target has other content")
	assert.Equal(t, before, filesIn(t, dir))
}

func TestADirectoryOrABackupOfTheUsersStays(t *testing.T) {
	t.Parallel()
	s := install(t, bundletest.Spec{
		Files: map[string]string{"https://a.org/large": strings.Repeat("x", minTidySize)},
		Paths: map[string]string{"charts/index.yaml": "index"},
	})
	dir := t.TempDir()
	mine := map[string]string{
		"bundles/prod/1/charts/index.yaml/notes":          "1",
		"bundles/prod/1/files/a.org/.large20260102030405": "2",
	}
	for name, content := range mine {
		require.NoError(t, os.MkdirAll(filepath.Dir(dir+"/"+name), 0o755))
		require.NoError(t, os.WriteFile(dir+"/"+name, []byte(content), 0o644))
	}
	run(t, 1, s, Options{Dir: dir})
	assert.Equal(t, mine, filesIn(t, dir))
	run(t, 1, s, Options{Dir: dir, Overwrite: true})
	assert.Subset(t, filesIn(t, dir), mine)
}

func TestDamagedContentHoldsBackItsIndexAndNothingElse(t *testing.T) {
	t.Parallel()
	s := install(t, bundletest.Spec{Paths: map[string]string{
		"apt/d/pool/a.deb": "damaged", "apt/d/pool/b.deb": "good", "apt/d/Packages.gz": "index", "apt/d/InRelease": "root",
		"rpm/r/a.rpm": "rpm", "rpm/r/repodata/1-primary.xml.gz": "gone", "rpm/r/repodata/repomd.xml": "repomd",
		"charts/a.tgz": "chart", "charts/index.yaml": "charts",
	}})
	flip(t, s.Store().Path(store.Describe([]byte("damaged")).Digest))
	require.NoError(t, os.Remove(s.Store().Path(store.Describe([]byte("gone")).Digest)))
	dir := t.TempDir()
	planned, _ := run(t, 3, s, Options{Dir: dir, DryRun: true})
	outcome, _ := run(t, 3, s, Options{Dir: dir})
	assert.Equal(t, planned, outcome)
	assert.Equal(t, []string{
		"bundles/prod/1/apt/d/pool/a.deb: the site's copy is damaged; install its bundle again to repair it",
		"bundles/prod/1/rpm/r/repodata/1-primary.xml.gz: the site's copy is gone; install its bundle again to repair it",
		"the index of bundles/prod/1/apt: " + errHeldBack.Error(),
		"the index of bundles/prod/1/rpm: " + errHeldBack.Error(),
	}, outcome.Failures)
	assert.Equal(t, map[string]string{"apt/d/pool/b.deb": "good", "rpm/r/a.rpm": "rpm", "charts/a.tgz": "chart", "charts/index.yaml": "charts"},
		filesIn(t, dir+"/bundles/prod/1"))
}

func TestAPathWithNoPlaceIsRefusedAndStaysInside(t *testing.T) {
	t.Parallel()
	s := install(t, bundletest.Spec{Files: map[string]string{
		"https://../escapes": "1", "https://a.org/x/../../../cleaned": "2",
		"https://a.org/get?f=/../../a": "3", "https://a.org/get?f=b": "4", "https://a.org/old/new": "5",
	}})
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(dir+"/files/a.org", 0o755))
	require.NoError(t, os.WriteFile(dir+"/files/a.org/old", []byte("earlier"), 0o644))
	_, message := run(t, 1, s, Options{Dir: dir})
	assert.Contains(t, message, "files/../escapes: its path has")
	assert.Contains(t, message, "files/a.org/get?f=/../../a: only its query")
	assert.Contains(t, message, "files/a.org/old/new: a file stands where")
	assert.Equal(t, map[string]string{
		"files/a.org/cleaned": "2", "files/a.org/get?f=b": "4", "files/a.org/old": "earlier",
		"bundles/prod/1/files/a.org/cleaned": "2", "bundles/prod/1/files/a.org/get?f=b": "4", "bundles/prod/1/files/a.org/old/new": "5",
	}, filesIn(t, dir))
}

func TestAFileIsPublishedOnlyIfAllOfItHolds(t *testing.T) {
	work, dir := t.TempDir(), filepath.Join(t.TempDir(), "www")
	b, other := bundletest.New(t, bundletest.Spec{Files: map[string]string{"https://a.org/f": "f"}}), bundletest.New(t, bundletest.Spec{Key: bundletest.OtherKey(t)})
	t.Setenv("TMPDIR", work)
	p, err := newPublisher(Options{Dir: dir})
	require.NoError(t, err)
	from := func(content []byte, pub string) int {
		_, err := p.fromFiles(t.Context(), []string{"prod.tar"}, pub, func(_ context.Context, _ string, read func(io.Reader) error) error {
			return read(bytes.NewReader(content))
		})
		return fault.ExitCode(err)
	}
	assert.Equal(t, 3, from(b.Bytes, other.Pub))
	assert.Equal(t, 3, from(append(bytes.Clone(b.Bytes), 1), b.Pub))
	_, err = p.fromSite(t.Context(), work, []string{b.Path})
	assert.ErrorContains(t, err, "pass --pub")
	assert.NoDirExists(t, dir)
	assert.Equal(t, 0, from(b.Bytes, b.Pub))
	assert.Equal(t, "f", filesIn(t, dir)["files/a.org/f"])
	assert.Empty(t, filesIn(t, work))
}

func TestBadTargetsAreNamedWithoutTheirSecrets(t *testing.T) {
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_PROFILE"} {
		t.Setenv(name, "")
	}
	logins := filepath.Join(t.TempDir(), "credentials")
	require.NoError(t, os.WriteFile(logins, []byte("[default]\nhunter2\n"), 0o600))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", logins)
	for want, options := range map[string]Options{
		"name where to publish":      {},
		"--registry: it takes no":    {Registry: "me:hunter2@127.0.0.1:1"},
		"--bucket: it takes no":      {Bucket: "https://me:hun/hunter2@127.0.0.1:1/b"},
		"is not of the form":         {Registry: "ftp://127.0.0.1:1"},
		"is no repository's name":    {Registry: "127.0.0.1:1/Team"},
		"s3:// names no server":      {Bucket: "s3://mirror"},
		"write https://HOST/BUCKET[": {Bucket: "https://127.0.0.1:1"},
		"is not made of [profile]":   {Bucket: "127.0.0.1:1/mirror"},
		"use --bucket":               {Dir: "s3://mirror"},
		"holds no PEM":               {Dir: "www", CAFile: logins},
	} {
		_, err := newPublisher(options)
		require.ErrorContains(t, err, want)
		assert.ErrorIs(t, err, fault.Usage)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestDamagedContentNeverReachesItsFullSize(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		content := rapid.StringN(1, 40, -1).Draw(t, "content")
		found := rapid.SampledFrom([]string{content, content + "x", content[1:], content[1:] + "x"}).Draw(t, "found")
		blob := store.Describe([]byte(content))
		reader := rapid.SampledFrom([]func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader}).Draw(t, "reader")
		got := make([]byte, blob.Size)
		_, err := io.ReadFull(&verifiedReader{t.Context(), store.Verify(reader(strings.NewReader(found)), blob), blob.Size}, got)
		if found == content {
			require.NoError(t, err)
			require.Equal(t, content, string(got))
		} else {
			require.ErrorIs(t, err, store.ErrDamaged)
		}
	})
}

func TestADeltaIsPublishedAfterTheBundleItBuildsOn(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	full := bundletest.New(t, bundletest.Spec{Files: map[string]string{"https://a.org/old": "old"}})
	delta := bundletest.New(t, bundletest.Spec{Sequence: 2, Since: full, Files: map[string]string{"https://a.org/old": "old", "https://a.org/new": "new"}})
	dir := t.TempDir()
	p, err := newPublisher(Options{Dir: dir})
	require.NoError(t, err)
	_, err = p.fromFiles(t.Context(), []string{delta.Path}, full.Pub, bundle.ReadFile)
	assert.ErrorIs(t, err, fault.Missing)
	assert.Empty(t, filesIn(t, dir))
	_, err = p.fromFiles(t.Context(), []string{full.Path, delta.Path}, full.Pub, bundle.ReadFile)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"old": "old", "new": "new"}, filesIn(t, dir+"/bundles/prod/2/files/a.org"))
}
