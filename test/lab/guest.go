package main

import (
	_ "embed"
	"os"
	"path/filepath"
)

//go:embed guest.sh
var guestScript string

// makeGuest makes the disk that every machine starts from: a Debian with little more than
// systemd and sshd. Python, ping and CA certificates have to come from the bundle.
func (l *lab) makeGuest() error {
	root, key := l.path("guest"), l.path("ssh", "key")
	return steps(
		func() error { return l.debootstrap(root) },
		func() error {
			return l.aptInstall(root, "systemd systemd-sysv dbus udev kmod iproute2 procps openssh-server sudo")
		},
		// The kernel stays outside the guest, where no package can ask for a new initramfs.
		// kubeadm reads its configuration.
		func() error {
			return l.run("sh", "-c", `cd "$1" && cp -a --parents usr/lib/modules boot/config-* "$2"`, "sh", l.path("tools"), root)
		},
		func() error { return emptyDir(filepath.Dir(key)) },
		func() error { return l.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", key) },
		func() error {
			return l.run("install", "-D", "-m", "600", key+".pub", filepath.Join(root, "root/.ssh/authorized_keys"))
		},
		func() error { return l.run("chroot", root, "sh", "-c", guestScript, "guest.sh", siteIP) },
		func() error { return emptyDir(l.path("tools", machinesDir)) },
		func() error {
			return l.run("mkfs.ext4", "-q", "-E", "lazy_itable_init=0", "-d", root, l.path("tools", baseDisk), "40G")
		},
		func() error { return os.RemoveAll(root) },
	)
}
