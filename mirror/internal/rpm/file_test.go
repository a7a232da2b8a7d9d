package rpm

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/test/rpmrepo"
)

func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func TestAFileIsReadAsCreaterepoReadsIt(t *testing.T) {
	repo := rpmrepo.Build(t, rpmrepo.Package{
		Name: "agent", Version: "2:1.0~rc1-3.el9", Provides: []string{"api = 2", "mta"},
		Requires: []string{"lib >= 1:2-3", "/bin/sh", "(a and (b if c))"}, RequiresPre: []string{"setup"},
		Conflicts: []string{"other < 2"}, Obsoletes: []string{"old <= 1"}, Recommends: []string{"weak > 1"},
		Files: []string{"/etc/agent.conf", "/usr/bin/agent"},
	})
	data, err := os.ReadFile(repo.Files()[0])
	require.NoError(t, err)
	file := &distro.File{Blob: store.Describe(data)}
	require.NoError(t, ReadFile(t.Context(), file, sectionOf(data)))
	assert.Equal(t, "agent-2:1.0~rc1-3.el9 amd64", file.Request()+" "+file.Arch)

	paths, err := filepath.Glob(repo.Path("repodata/*primary.xml.gz"))
	require.NoError(t, err)
	primary, err := gzip.NewReader(bytes.NewReader(repo.Read("repodata/" + filepath.Base(paths[0]))))
	require.NoError(t, err)
	entry := func(r io.Reader) []string {
		packages, err := readPrimary(r)
		require.NoError(t, err)
		return slices.Sorted(strings.SplitSeq(packages[0].servedAs(file.Blob).primaryXML(), "<"))
	}
	assert.Equal(t, entry(primary), entry(strings.NewReader("<metadata>"+file.Metadata+"</metadata>")))

	rapid.Check(t, func(r *rapid.T) {
		at := rapid.IntRange(0, len(data)-1).Draw(r, "at")
		require.Error(r, SearchFile(t.Context(), sectionOf(data[:at]), secret.Installed{}))

		damaged := slices.Clone(data)
		damaged[len(data)-1-at%2000] = rapid.Byte().Draw(r, "byte")
		_ = ReadFile(t.Context(), &distro.File{Blob: file.Blob}, sectionOf(damaged)) // It must not panic.
	})
}
