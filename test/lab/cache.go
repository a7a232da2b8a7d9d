package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/test/debian"
)

// nodeOS is the system of every machine. systemd 258 is said to drop cgroup v1, which some hosts have.
const nodeOS = "debian-13"

// once returns a directory of the cache, which fill makes if no run has done so yet. Several
// runs may ask at once.
func (l *lab) once(name string, fill func(dir string)) string {
	dir := filepath.Join(l.state, "cache", name)
	lock, err := os.Create(dir + ".lock")
	l.must(err)
	defer fileio.Unlock(lock)
	l.must(fileio.Lock(lock, fileio.Exclusive))
	if _, err := os.Stat(dir + ".done"); err == nil {
		return dir
	}
	l.say("making %s", name)
	l.must(os.RemoveAll(dir))
	l.must(os.Mkdir(dir, 0o755))
	fill(dir)
	l.write(dir+".done", "")
	return dir
}

// keyed returns a name for the cache that changes with the recipe.
func keyed(name string, recipe ...string) string {
	return fmt.Sprintf("%s-%.4x", name, sha256.Sum256([]byte(strings.Join(recipe, "\x00"))))
}

// source returns the path of a real program or directory, which it gets or builds when first asked.
type source func(*lab) string

// fromConda is a path in conda-forge's package, such as "runc=1.4.1".
func fromConda(pkg, file string) source {
	return func(l *lab) string { return filepath.Join(l.conda(pkg), file) }
}

// conda returns a prefix with these packages, which is named after the first.
func (l *lab) conda(packages ...string) string {
	return l.once("conda-"+strings.ReplaceAll(packages[0], "=", "-"), func(dir string) {
		l.must(os.Remove(dir)) // micromamba wants to make it.
		create := []string{"create", "--yes", "--quiet", "-p", dir, "--override-channels", "--channel=conda-forge"}
		l.run("micromamba", append(create, packages...)...)
	})
}

// fromGo is a program that is built from its module.
func fromGo(pkg, version string) source { return goProgram{pkg: pkg, version: version}.build }

type goProgram struct {
	pkg, version string
	linkerFlags  string
	// nested is a module of the same repository and version, which the program's own finds by its path.
	nested string
}

// build makes the program in a module that requires the program's own. `go install` would refuse a
// module that has replace directives.
func (p goProgram) build(l *lab) string {
	name := path.Base(p.pkg)
	dir := l.once("go-"+name+"-"+p.version, func(dir string) {
		l.run("go", "-C", dir, "mod", "init", "lab")
		if p.nested != "" {
			l.run("go", "-C", dir, "mod", "edit", "-replace="+p.nested+"="+p.nested+"@"+p.version)
		}
		l.run("go", "-C", dir, "get", "-tool", p.pkg+"@"+p.version)
		l.run("env", "CGO_ENABLED=0", "go", "-C", dir, "build", "-ldflags=-s -w "+p.linkerFlags, "-o", name, p.pkg)
	})
	return filepath.Join(dir, name)
}

// goSource returns the directory of the module that a program of fromGo is built from.
func (l *lab) goSource(program source) string {
	return l.run("go", "-C", filepath.Dir(program(l)), "list", "-f", "{{.Module.Dir}}", "tool")
}

// fromSid is a path in the unpacked packages of Debian sid.
func fromSid(file string) source {
	return func(l *lab) string { return filepath.Join(l.sid(), file) }
}

// sid returns the packages that Debian 13 has only in older versions, unpacked, with a file
// NAME.version for each.
func (l *lab) sid() string {
	return l.once("sid", func(dir string) {
		packages, err := debian.DownloadUnstable(l.path("sid"), "containerd", "etcd-server", "etcd-client")
		l.must(err)
		for _, pkg := range packages {
			l.run("dpkg-deb", "--extract", pkg, dir)
			name := l.run("dpkg-deb", "--field", pkg, "Package")
			l.write(filepath.Join(dir, name+".version"), l.run("dpkg-deb", "--field", pkg, "Version"))
		}
	})
}

// sidVersion returns upstream's version of a package, as sid moves on.
func (l *lab) sidVersion(pkg string) string {
	version := string(l.read(filepath.Join(l.sid(), pkg+".version")))
	return version[:strings.IndexAny(version, "~+-")]
}

// downloads holds the real packages and wheels.
func (l *lab) downloads() string { return filepath.Join(l.state, "downloads") }

func (l *lab) debianArchive() *debian.Archive {
	archive, err := debian.Open(filepath.Join(l.downloads(), nodeOS), nodeOS)
	l.must(err)
	return archive
}

// baseRoot returns a tar that stands in for Debian's base image. It has no Python, ping or CA
// certificates, and keeps its public apt source.
func (l *lab) baseRoot() string {
	dir := l.once("base", func(dir string) {
		minbase, err := l.debianArchive().Minbase()
		l.must(err)
		l.run("tar", "--create", "--numeric-owner", "--file", dir+"/root.tar", "--directory", minbase, ".")
		// Debian's containerd looks for network plugins here, and kubespray installs them in /opt.
		l.must(os.Symlink("/opt/cni/bin", dir+"/cni"))
		l.run("tar", "--append", "--file", dir+"/root.tar", "-C", dir, "--transform=s,^cni,./usr/lib/cni,", "cni")
	})
	return dir + "/root.tar"
}

// toolPackages are what images take from Debian.
const toolPackages = "busybox-static nginx libnginx-mod-stream " +
	"iptables ipset conntrack nftables kmod iproute2 ipvsadm netbase"

// tools returns a root that has toolPackages.
func (l *lab) tools() string {
	return l.once("tools", func(dir string) {
		l.run("tar", "--extract", "--file", l.baseRoot(), "--directory", dir)
		l.must(os.WriteFile(dir+"/usr/sbin/policy-rc.d", []byte("#!/bin/sh\nexit 101\n"), 0o755))
		l.run("chroot", dir, "sh", "-c",
			"DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "+toolPackages)
	})
}

// sshKey returns the private key with which a site logs in to every machine.
func (l *lab) sshKey() string {
	dir := l.once("ssh", func(dir string) {
		l.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", dir+"/key")
	})
	return dir + "/key"
}
