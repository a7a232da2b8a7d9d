package mirror

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/mockgalaxy"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/pyindex"
	"github.com/spraycan/spraycan/test/rpmrepo"
	"github.com/spraycan/spraycan/test/upstream"
)

// samples has, for each kind, the ways to publish one on loopback and to ask for it. See TestEveryKind.
var samples = map[manifests.Kind]map[string]func(*sample){
	manifests.KindSource:  {"release": sampleSource},
	manifests.KindFile:    {"url": sampleFile},
	manifests.KindImage:   {"index": sampleImage},
	manifests.KindChart:   {"http": sampleChart},
	manifests.KindPackage: {string(platform.Apt): sampleApt, string(platform.RPM): sampleRPM},
	manifests.KindPython:  {"wheel": sampleWheel},
	manifests.KindGalaxy:  {"collection": sampleCollection},
}

func sampleSource(s *sample) {
	release := upstream.Tarball(map[string]string{"kubespray-2.31.0/cluster.yml": "- hosts: all\n"})
	ref := officialSource + "/archive/v2.31.0.tar.gz"
	s.up.AddFile(ref, release)
	s.spec.Kubespray = &manifests.Kubespray{Version: "v2.31.0"}
	s.want(ref)
	// What is pinned is the tree, so only other files count as other bytes.
	s.changed = upstream.Tarball(map[string]string{"kubespray-2.31.0/cluster.yml": "- hosts: none\n"})
}

func sampleFile(s *sample) {
	s.up.AddFile("https://files.example/tool", []byte("#!/bin/sh\n"))
	s.want("https://files.example/tool")
}

func sampleImage(s *sample) {
	_, err := s.up.AddImage("registry.example/app:1")
	require.NoError(s.t, err)
	s.want("registry.example/app:1", "linux/amd64")
}

func sampleChart(s *sample) {
	s.up.AddChart("https://charts.example", "shop", "1.0.0", upstream.Chart("shop", "1.0.0", nil))
	s.want("https://charts.example shop 1.0.0")
}

func sampleApt(s *sample) {
	const repo, deb = "https://apt.example", "a package"
	index := fmt.Appendf(nil, "Package: tool\nVersion: 1\nArchitecture: amd64\nFilename: pool/tool.deb\n"+
		"Size: %d\nSHA256: %s\n", len(deb), hexDigest([]byte(deb)))
	release := fmt.Appendf(nil, "Codename: bookworm\nSHA256:\n %s %d main/binary-amd64/Packages\n",
		hexDigest(index), len(index))
	signed, err := s.signer().ClearSign(release)
	require.NoError(s.t, err)
	key, err := s.signer().Public()
	require.NoError(s.t, err)
	s.up.AddFile(repo+"/pool/tool.deb", []byte(deb))
	s.up.AddFile(repo+"/dists/bookworm/main/binary-amd64/Packages", index)
	s.up.AddFile(repo+"/dists/bookworm/InRelease", signed)
	s.wantPackage("debian-12", repo, key)
}

func hexDigest(content []byte) string {
	return strings.TrimPrefix(upstream.Checksum(content), "sha256:")
}

func sampleRPM(s *sample) {
	repo := rpmrepo.Build(s.t, rpmrepo.Package{Name: "tool"})
	s.wantPackage("rocky-9", s.serve(http.FileServer(http.Dir(repo.Dir))), repo.Read("key.asc"))
}

func (s *sample) wantPackage(os, repo string, key []byte) {
	s.write("key.asc", key)
	node := manifests.Node{OS: os, Arch: "amd64", Repos: []manifests.Repo{{URL: repo, Keys: []string{"key.asc"}}}}
	tool := manifests.Need{Kind: s.kind, Ref: "tool", Origin: manifests.OriginExtra}
	s.wants.Packages = []Packages{{Node: node, Needs: []manifests.Need{tool}}}
}

func sampleWheel(s *sample) {
	need.Tool(s.t, "uv")
	need.Tool(s.t, "python3")
	index := pyindex.Start(s.t)
	index.Add(pyindex.Wheel("pip-25.0-py3-none-any.whl"), pyindex.Wheel("tool-1.0-py3-none-any.whl"))
	s.spec.Controller = manifests.Controller{Python: "system-3.12", Index: s.proxy(index.Root) + "/simple"}
	s.spec.Extra.Python = []string{"tool"}
}

func sampleCollection(s *sample) {
	server := mockgalaxy.Start(s.t)
	server.AddCollection("corp.tools", "1.0.0", nil)
	relay := s.proxy(server.URL)
	s.spec.Upstreams[server.URL] = relay
	s.spec.Upstreams["https://galaxy.ansible.com"] = relay
	s.spec.Galaxy = "requirements.yml"
	s.write(s.spec.Galaxy, []byte("collections: [corp.tools]"))
	s.write("ansible.cfg", nil) // Otherwise the servers of /etc/ansible would count.
	s.t.Setenv("ANSIBLE_CONFIG", s.spec.Path("ansible.cfg"))
}
