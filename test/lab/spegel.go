package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// spegelVersion is the catalog's.
	spegelVersion = "0.8.1"
	spegelPort    = 30020
	// newerContainerd is kubespray v2.31.0's. Debian's is too old for Spegel.
	newerContainerd = "2.2.3"
)

func newerContainerdStandIn() fileStandIn {
	standIn := fileStandIn{checksumVariable: "containerd_archive_checksum", prefix: "bin/"}
	daemon := fromGo("github.com/containerd/containerd/v2/cmd/containerd", "v"+newerContainerd)
	standIn.programs = []source{daemon, fromSid("usr/bin/containerd-shim-runc-v2"), fromSid("usr/bin/ctr")}
	return standIn
}

func spegelProgram() source { return fromGo("github.com/spegel-org/spegel", "v"+spegelVersion) }

// spegelImage stands in for upstream's, and so names the same base, which Spegel checks as it starts.
func spegelImage() imageStandIn {
	return imageStandIn{
		name: "spegel", programs: []source{spegelProgram()}, entrypoint: []string{"spegel"},
		setup: `mkdir etc; echo 'PRETTY_NAME="Distroless"' >etc/os-release`, trials: []string{"spegel version"},
	}
}

// On a busy host, peers need more than Spegel's 20 ms to answer.
const spegelSpec = `name: spegel
controller: false
addons: [{name: spegel, version: %s, values: {spegel: {mirrorResolveTimeout: 3s}}}]
extra: {files: ['%s']}
`

// spegelAddon runs the catalog's entry, with the chart and the program of Spegel's own module.
func spegelAddon(l *lab) {
	m := l.machine("cp3")
	const listMirrors = "cd /etc/containerd/certs.d; sha256sum */hosts.toml"
	mirrors := m.sh(listMirrors)
	dir := l.goSource(spegelProgram()) + "/charts/spegel"
	chart := l.packChart(dir, spegelVersion, "--app-version", "v"+spegelVersion)
	l.serveChart("ghcr.io/spegel-org/helm-charts/spegel:"+spegelVersion, chart)
	l.build("spegel", fmt.Sprintf(spegelSpec, spegelVersion, helmURL), "spegel.tar")
	l.site.install("spegel.tar")
	l.spraycan("addon", "apply", environment, "--bundle", "spegel")

	image := l.spareImage()
	l.runPod(image, "cp2", "true")
	l.held("with Spegel in place, a node gets from the site an image that no node has")
	l.pullFromPeer(m, image)

	l.spraycan("addon", "remove", environment, "spegel")
	require.Equal(l, mirrors, m.sh(listMirrors))
	l.held("its removal gives containerd the site's mirrors back")
}

// pullFromPeer has a node run an image that only another node has, while the site is stopped.
func (l *lab) pullFromPeer(m *machine, image string) {
	require.NotContains(l, m.images(), image)
	l.site.sh("systemctl stop spraycan")
	defer l.site.sh("systemctl start spraycan")
	m.sh("! curl --silent https://" + l.site.siteAddress() + "/healthz")

	registry, name, _ := strings.Cut(image, "/")
	manifest := strings.Replace(name, ":", "/manifests/", 1)
	url := fmt.Sprintf("http://%s:%d/v2/%s?ns=%s", m.Address, spegelPort, manifest, registry)
	l.eventually(2*time.Minute, func() { m.run("curl", "--fail", "--silent", "--show-error", "--head", url) })
	l.runPod(image, m.Name, "true")
	l.held("while the site is stopped, %s pulls and runs %s", m.Name, image)
}
