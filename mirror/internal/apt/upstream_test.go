package apt

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/signing"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
	"github.com/spraycan/spraycan/test/need"
)

var testKey = sync.OnceValues(signing.GeneratePGPKey)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newClient(t *testing.T, cache string, upstreams map[string]string) (*fetch.Client, *bytes.Buffer) {
	var log bytes.Buffer
	client, err := fetch.New(store.New(cache), upstreams, ui.NewLog(&log))
	require.NoError(t, err)
	return client, &log
}

func needs(refs ...string) []manifests.Need {
	var all []manifests.Need
	for _, ref := range refs {
		all = append(all, manifests.Need{Kind: manifests.KindPackage, Ref: ref, Origin: manifests.OriginExtra, Why: "extra.packages"})
	}
	return all
}

// packages writes a Packages file from lines like "curl 1.0; Depends: libc6".
func packages(lines ...string) string {
	var file strings.Builder
	for _, line := range lines {
		fields := strings.Split(line, "; ")
		name, version, _ := strings.Cut(fields[0], " ")
		if !strings.Contains(line, "Architecture:") {
			fields = append(fields, "Architecture: amd64")
		}
		fmt.Fprintf(&file, "Package: %s\nVersion: %s\n%s\nFilename: pool/%[1]s_%[2]s.deb\nSize: %[4]d\nSHA256: %[5]x\n\n",
			name, version, strings.Join(fields[1:], "\n"), len(line), sha256.Sum256([]byte(line)))
	}
	return file.String()
}

func locked(artifacts []manifests.Artifact) []string {
	var names []string
	for _, a := range artifacts {
		names = append(names, a.Name+" "+a.Version)
	}
	return names
}

// archive is a signed upstream on loopback, and a buildHost that reads it.
type archive struct {
	buildHost
	t   *testing.T
	url string
	dir string
	log *bytes.Buffer
}

func newArchive(t *testing.T) *archive {
	a := &archive{t: t, dir: t.TempDir()}
	server := httptest.NewServer(http.FileServer(http.Dir(a.dir)))
	t.Cleanup(server.Close)
	a.url, a.Dir, a.root = server.URL, a.dir, t.TempDir()
	a.client, a.log = newClient(t, t.TempDir(), nil)
	a.client.Gaps = &gap.Collector{}
	a.write("key.asc", must(must(testKey()).Public()))
	a.Node = manifests.Node{OS: "debian-12", Arch: "amd64", Repos: []manifests.Repo{{URL: a.url, Keys: []string{"key.asc"}}}}
	return a
}

func (a *archive) write(name string, content []byte) {
	file := filepath.Join(a.dir, name)
	require.NoError(a.t, os.MkdirAll(filepath.Dir(file), 0o755))
	require.NoError(a.t, os.WriteFile(file, content, 0o644))
}

func (a *archive) remove(name string) { require.NoError(a.t, os.Remove(filepath.Join(a.dir, name))) }

// publish writes a release in dir with one index, which is compressed as its name says.
func (a *archive) publish(dir, fields, index, file string) {
	var packed bytes.Buffer
	var packer io.WriteCloser
	switch path.Ext(index) {
	case ".xz":
		packer = must(xz.NewWriter(&packed))
	case ".zst":
		packer = must(zstd.NewWriter(&packed))
	case ".gz":
		packer = gzip.NewWriter(&packed)
	case ".bz2": // which Go only reads
		bzip2 := exec.Command(need.Tool(a.t, "bzip2"))
		bzip2.Stdin = strings.NewReader(file)
		packed.Write(must(bzip2.Output()))
	default:
		packed.WriteString(file)
	}
	if packer != nil {
		must(io.WriteString(packer, file))
		require.NoError(a.t, packer.Close())
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(packed.Bytes()))
	a.write(path.Join(dir, index), packed.Bytes())
	a.write(path.Join(dir, path.Dir(index), "by-hash/SHA256", digest), packed.Bytes())
	release := fmt.Appendf(nil, "%sSHA256:\n %s %d %s\n", fields, digest, packed.Len(), index)
	a.write(dir+"/Release", release)
	a.write(dir+"/Release.gpg", must(must(testKey()).Sign(release)))
	a.write(dir+"/InRelease", must(must(testKey()).ClearSign(release)))
}

const mainIndex = "main/binary-amd64/Packages.gz"

func (a *archive) addSuite(name, fields string, lines ...string) {
	a.publish("dists/"+name, fields, mainIndex, packages(lines...))
	a.Node.Repos[0].Suites = append(a.Node.Repos[0].Suites, name)
}

func (a *archive) want(refs ...string) ([]manifests.Artifact, error) {
	a.Wanted = needs(refs...)
	return a.lock(a.t.Context())
}

func logGaps(logf func(string, ...any)) func(gaps.Kind, string, ...string) {
	return func(kind gaps.Kind, packages string, details ...string) { logf("%s:%s %q", kind, packages, details) }
}

// gapIDs returns the gaps that were found since the last call.
func (a *archive) gapIDs() (ids []string) {
	for _, g := range a.client.Gaps.Take() {
		ids = append(ids, g.ID)
	}
	return ids
}
