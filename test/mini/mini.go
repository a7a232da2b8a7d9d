// Package mini is a miniature tree in kubespray's shape, with a simulated upstream to match.
package mini

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/test/upstream"
)

//go:embed all:tree
var tree embed.FS

// The versions of Kubernetes that the tree supports. The first is its default.
const (
	Newer = "1.35.4"
	Older = "1.34.3"
)

// Inventory has a control plane host and two workers, and states no facts.
const Inventory = `[kube_control_plane]
cp1

[etcd:children]
kube_control_plane

[kube_node]
worker[1:2]
`

// Content is what upstream serves for a URL. It compresses well, as binaries do.
func Content(url string) string { return strings.Repeat("stand-in for "+url+"\n", 200) }

// KubeURL is the upstream URL of kubeadm, kubelet or kubectl.
func KubeURL(program, version, arch string) string {
	return fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/linux/%s/%s", version, arch, program)
}

// RuncURL is the upstream URL of runc.
func RuncURL(arch string) string {
	return "https://github.com/opencontainers/runc/releases/download/v1.4.2/runc." + arch
}

// Write makes the tree in dir, and gives up everything that the tree can ask for.
func Write(dir string, up *upstream.Server) error {
	files, err := fs.Sub(tree, "tree")
	if err != nil {
		return err
	}
	vars := filepath.Join(dir, "roles/kubespray_defaults/vars")
	return errors.Join(
		os.CopyFS(dir, files),
		os.MkdirAll(vars, 0o755),
		os.WriteFile(filepath.Join(vars, "main.yml"), []byte(addFiles(up)), 0o644),
		addImages(up),
	)
}

// addFiles returns the tree's checksum tables.
func addFiles(up *upstream.Server) string {
	var tables strings.Builder
	add := func(program string, url func(version, arch string) string, versions ...string) {
		fmt.Fprintf(&tables, "%s_checksums:\n", program)
		for _, arch := range []string{"amd64", "arm64"} {
			fmt.Fprintf(&tables, "  %s:\n", arch)
			for _, version := range versions {
				fmt.Fprintf(&tables, "    %s: %s\n", version, up.AddFile(url(version, arch), []byte(Content(url(version, arch)))))
			}
		}
	}
	for _, program := range []string{"kubeadm", "kubelet", "kubectl"} {
		add(program, func(version, arch string) string { return KubeURL(program, version, arch) }, Newer, Older)
	}
	add("runc", func(_, arch string) string { return RuncURL(arch) }, "1.4.2")
	return tables.String()
}

func addImages(up *upstream.Server) error {
	images := []string{"registry.k8s.io/pause:3.10", "quay.io/calico/node:v3.31.5", "quay.io/cilium/cilium:v1.19.3"}
	for _, component := range []string{"apiserver", "controller-manager", "scheduler", "proxy"} {
		for _, version := range []string{Newer, Older} {
			images = append(images, "registry.k8s.io/kube-"+component+":v"+version)
		}
	}
	for _, image := range images {
		if _, err := up.AddImage(image); err != nil {
			return err
		}
	}
	return nil
}
