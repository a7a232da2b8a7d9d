package scripts

import (
	"os"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/manifests"
)

func init() {
	register(map[string]command{
		"format1":           {run: (*script).format1},
		"format2":           {run: (*script).format2},
		"format1-site":      {run: (*script).format1Site},
		"format1-tree":      {run: (*script).format1Tree},
		"format1-is-served": {run: (*script).format1IsServed},
	})
}

// format1 copies files that v0.1.0 wrote, and that are never made again. A script stands in for
// the bundle's binary, and the site's CA serves nothing else.
func (s *script) format1([]string) {
	s.Check(os.CopyFS(s.user.Dir, os.DirFS("../e2e/testdata/format1")))
	s.user.Pub = s.user.Path("spraycan.pub")
}

// format2 copies a bundle and a delta that v0.4.0 wrote, and that are never made again.
func (s *script) format2([]string) {
	s.Check(os.CopyFS(s.user.Dir, os.DirFS("../e2e/testdata/format2")))
	s.user.Pub = s.user.Path("spraycan.pub")
}

func (s *script) format1Site([]string) {
	s.Check(fileio.ExtractTar(strings.NewReader(s.ReadFile("site.tar.gz")), s.user.Dir))
}

func (s *script) format1Tree([]string) {
	everything := func(manifests.Blob) bool { return true }
	packed, err := bundle.Extract(strings.NewReader(s.ReadFile("bundle.tar")), s.MkAbs("unpacked"), everything)
	s.Check(err)
	source, _ := packed.Source()
	tree := s.ReadFile(blobPath("unpacked", source.Digest))
	s.Check(fileio.ExtractTar(strings.NewReader(tree), s.MkAbs("kubespray")))
}

func (s *script) format1IsServed([]string) {
	const kubelet = "dl.k8s.io/release/v1.35.4/bin/linux/arm64/kubelet"
	for path, want := range map[string]string{
		"/files/" + kubelet:                                       "stand-in for https://" + kubelet + "\n",
		"/bundles/prod/1/files/example.org/a.tgz":                 "a",
		"/v2/bundles/prod/1/registry.k8s.io/pause/manifests/3.10": `"architecture":"s390x"`,
		"/v2/library/nginx/tags/list?ns=docker.io":                `"1.27"`,
	} {
		status, body := s.site.Get(path)
		require.Equal(s.t, 200, status, path)
		require.Contains(s.t, body, want, path)
	}
}
