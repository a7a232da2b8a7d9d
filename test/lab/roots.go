package main

import (
	"os"
	"path/filepath"
	"strings"
)

const suite = "trixie"

// makeTools installs the programs that run the machines and that stand in for upstream's releases.
// They get a root of their own, so that the host's distribution does not matter.
func (l *lab) makeTools() error {
	root := l.path("tools")
	if err := l.debootstrap(root); err != nil {
		return err
	}
	if err := l.aptInstall(root, "qemu-system-x86 qemu-utils linux-image-cloud-amd64 initramfs-tools zstd "+
		"containerd etcd-server etcd-client busybox-static nginx libnginx-mod-stream iptables ipset conntrack nftables kmod"); err != nil {
		return err
	}
	for _, version := range kubeVersions() {
		if err := l.condaInstall(l.path("tools", kubeDir(version)), "kubernetes="+version); err != nil {
			return err
		}
	}
	return l.condaInstall(l.path("conda"), "runc="+runcVersion, "cni-plugins="+cniVersion, "coredns="+corednsVersion, "python=3.12", "pip", "uv")
}

func (l *lab) condaInstall(prefix string, packages ...string) error {
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	return l.run("micromamba", append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, packages...)...)
}

// debootstrap makes a new minimal Debian whose packages start no service.
func (l *lab) debootstrap(root string) error {
	cache := l.path("debs")
	return steps(
		func() error { return os.RemoveAll(root) },
		func() error { return os.MkdirAll(cache, 0o755) },
		func() error { return l.run("debootstrap", "--variant=minbase", "--cache-dir="+cache, suite, root) },
		func() error {
			return write(filepath.Join(root, "usr/sbin/policy-rc.d"), "#!/bin/sh\nexit 101\n", 0o755)
		},
		func() error {
			return write(filepath.Join(root, "etc/dpkg/dpkg.cfg.d/unsafe-io"), "force-unsafe-io\n", 0o644)
		},
	)
}

func (l *lab) aptInstall(root, packages string) error {
	install := []string{root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "--yes", "--no-install-recommends"}
	return l.run("chroot", append(install, strings.Fields(packages)...)...)
}
