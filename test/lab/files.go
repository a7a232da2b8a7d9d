package main

import (
	"path/filepath"
	"slices"

	"github.com/spraycan/spraycan/test/upstream"
)

// The versions that conda-forge and the Go module proxy have.
const (
	runcVersion       = "1.4.1"
	cniVersion        = "1.3.0"
	corednsVersion    = "1.8.4"
	helmVersion       = "3.18.5"
	crictlVersion     = "1.34.0"
	defaultNerdctl    = "2.4.2"
	kubeRouterVersion = "2.1.0"
	autoscalerVersion = "1.11.0"
)

// fileStandIn takes the place of a download. It is one program, or an archive laid out as upstream's.
type fileStandIn struct {
	// checksumVariable is kubespray's. The inventory sets it, and the upstream knows the file by it.
	checksumVariable string
	// programs go into an archive, with prefix before their names, unless bare is set.
	programs []source
	prefix   string
	bare     bool
	// kubernetes is the version, for a program of Kubernetes.
	kubernetes string
}

const helmURL = "https://get.helm.sh/helm-v" + helmVersion + "-linux-amd64.tar.gz"

func helm() source { return fromConda("kubernetes-helm="+helmVersion, "bin/helm") }

func helmStandIn() fileStandIn {
	return fileStandIn{checksumVariable: "helm_archive_checksum", programs: []source{helm()}, prefix: "linux-amd64/"}
}

func (l *lab) fileStandIns() []fileStandIn {
	cni := func(name string) source { return fromConda("cni-plugins="+cniVersion, "lib/cni/"+name) }
	sid := func(name string) source { return fromSid("usr/bin/" + name) }
	files := []fileStandIn{
		helmStandIn(),
		{
			checksumVariable: "runc_binary_checksum", bare: true,
			programs: []source{fromConda("runc="+runcVersion, "bin/runc")},
		},
		{
			checksumVariable: "cni_binary_checksum",
			programs:         []source{cni("bridge"), cni("host-local"), cni("loopback"), cni("portmap")},
		},
		{
			checksumVariable: "containerd_archive_checksum", prefix: "bin/",
			programs: []source{sid("containerd"), sid("containerd-shim-runc-v2"), sid("ctr")},
		},
		{
			checksumVariable: "etcd_binary_checksum", prefix: "etcd-v" + l.sidVersion("etcd-server") + "-linux-amd64/",
			programs: []source{sid("etcd"), sid("etcdctl"), sid("etcdutl")},
		},
		{
			checksumVariable: "crictl_binary_checksum",
			programs:         []source{fromGo("sigs.k8s.io/cri-tools/cmd/crictl", "v"+crictlVersion)},
		},
		{checksumVariable: "nerdctl_archive_checksum", programs: []source{nerdctlProgram}},
	}
	for _, version := range []string{olderKubernetes, newerKubernetes} {
		for _, name := range []string{"kubeadm", "kubectl", "kubelet"} {
			files = append(files, fileStandIn{
				checksumVariable: name + "_binary_checksum", kubernetes: version, bare: true,
				programs: []source{fromConda("kubernetes="+version, "bin/"+name)},
			})
		}
	}
	for _, own := range l.cluster.files {
		files = slices.DeleteFunc(files, func(f fileStandIn) bool { return f.checksumVariable == own.checksumVariable })
	}
	return append(files, l.cluster.files...)
}

// makeFile returns a stand-in's path and checksum.
func (l *lab) makeFile(f fileStandIn) (path, checksum string) {
	var programs []string
	for _, program := range f.programs {
		programs = append(programs, program(l))
	}
	dir := l.once(keyed("file-"+f.checksumVariable, append(programs, f.prefix)...), func(dir string) {
		if f.bare {
			l.run("cp", programs[0], dir+"/file")
		} else {
			members := []string{"--dereference", "--transform=s,^," + f.prefix + ","}
			for _, program := range programs {
				members = append(members, "--directory", filepath.Dir(program), filepath.Base(program))
			}
			l.pack(dir+"/file", members...)
		}
		l.write(dir+"/checksum", upstream.Checksum(l.read(dir+"/file")))
	})
	return dir + "/file", string(l.read(dir + "/checksum"))
}

// pack makes a tar.gz, from arguments as tar takes them.
func (l *lab) pack(target string, args ...string) {
	create := []string{"--create", "--use-compress-program=gzip -1", "--force-local", "--file", target}
	l.run("tar", append(create, args...)...)
}

// pythonPrefix has the Python of the site, and the pip and uv of the builder.
func (l *lab) pythonPrefix() string { return l.conda("python=3.12", "pip", "uv") }

// portablePython returns conda-forge's Python, laid out as python-build-standalone's. It finds its
// libraries beside itself, so it runs on any machine.
func (l *lab) portablePython() []byte {
	prefix := l.pythonPrefix()
	dir := l.once("portable-python", func(dir string) {
		args := []string{"--directory", prefix, "--transform=s,^,python/,S"}
		for _, name := range []string{"site-packages/*", "test", "idlelib", "ensurepip", "*.a", "libpython*"} {
			args = append(args, "--exclude="+name)
		}
		args = append(args, "bin/python3", "bin/python3.12", "lib/python3.12")
		libraries, err := filepath.Glob(prefix + "/lib/*.so*")
		l.must(err)
		for _, library := range libraries {
			args = append(args, "lib/"+filepath.Base(library))
		}
		l.pack(dir+"/python.tar.gz", args...)
	})
	return l.read(dir + "/python.tar.gz")
}
