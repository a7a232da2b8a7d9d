package main

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/spraycan/spraycan/test/upstream"
)

// The versions that conda-forge and Debian 13 have.
const (
	kubeVersion       = "1.33.4"
	nextKubeVersion   = "1.34.3"
	runcVersion       = "1.4.1"
	cniVersion        = "1.3.0"
	corednsVersion    = "1.8.4"
	containerdVersion = "1.7.24"
	etcdVersion       = "3.5.16"
)

//go:embed nerdctl.sh
var nerdctlScript string

// fileStandIn takes the place of a download. It is one program, or an archive laid out as upstream's.
type fileStandIn struct {
	checksumVariable string
	from             string   // the program, or the directory to pack, in the lab's state
	members          []string // of an archive
	prefix           string   // of the members' names
	kubeVersion      string   // of a program of Kubernetes
}

func (f fileStandIn) file() string { return f.checksumVariable + f.kubeVersion }

func kubeVersions() []string { return []string{kubeVersion, nextKubeVersion} }

// kubeDir holds the programs of one version of Kubernetes, in the tools root.
func kubeDir(version string) string { return "/opt/kubernetes-" + version }

func fileStandIns() []fileStandIn {
	files := []fileStandIn{
		{checksumVariable: "runc_binary_checksum", from: "conda/bin/runc"},
		{checksumVariable: "cni_binary_checksum", from: "conda/lib/cni", members: []string{"bridge", "host-local", "loopback", "portmap"}},
		{checksumVariable: "containerd_archive_checksum", from: "tools/usr/bin", members: []string{"containerd", "containerd-shim-runc-v2", "ctr"}, prefix: "bin/"},
		{checksumVariable: "etcd_binary_checksum", from: "tools/usr/bin", members: []string{"etcd", "etcdctl", "etcdutl"}, prefix: "etcd-v" + etcdVersion + "-linux-amd64/"},
		{checksumVariable: "crictl_binary_checksum", from: "stand-ins", members: []string{"crictl"}},
		{checksumVariable: "nerdctl_archive_checksum", from: "stand-ins", members: []string{"nerdctl"}},
	}
	for _, version := range kubeVersions() {
		for _, name := range []string{"kubeadm", "kubectl", "kubelet"} {
			files = append(files, fileStandIn{checksumVariable: name + "_binary_checksum", from: "tools" + kubeDir(version) + "/bin/" + name, kubeVersion: version})
		}
	}
	return files
}

// imageStandIn takes the place of every image whose repository ends in its name.
type imageStandIn struct {
	name       string // with ":tag" if it stands for one tag only
	files      string // shell patterns in the tools root; the libraries that they need come too
	setup      string // a shell command, run in the image's directory
	entrypoint []string
	trial      []string // commands that must succeed in the image
}

func kubeImages(version string) []imageStandIn {
	kube := func(name string) imageStandIn {
		program := kubeDir(version) + "/bin/" + name
		return imageStandIn{
			name:  name + ":v" + version,
			files: program + " /lib64/ld-linux-x86-64.so.2", // these builds need the loader even where ldd calls them static
			setup: "mkdir -p usr/local/bin; mv ." + program + " usr/local/bin",
			trial: []string{name + " --version"},
		}
	}
	proxy := kube("kube-proxy")
	proxy.files += " /usr/sbin/iptables* /usr/sbin/ip6tables* /usr/lib/*/xtables/* /usr/sbin/ipset /usr/sbin/conntrack /usr/sbin/nft /usr/sbin/modprobe /etc/protocols"
	proxy.trial = append(proxy.trial, "iptables -m comment --help", "ipset help", "conntrack --version", "nft --version", "modprobe --version")
	return []imageStandIn{kube("kube-apiserver"), kube("kube-controller-manager"), kube("kube-scheduler"), proxy}
}

func imageStandIns() []imageStandIn {
	const applets = "mkdir bin tmp; for applet in $(busybox --list); do ln -s /usr/bin/busybox bin/$applet; done"
	// kubeadm tries a cluster's health with a job that runs `pause -v`.
	pause := []string{"/usr/bin/busybox", "sh", "-c", `[ "$1" = -v ] || exec busybox sleep inf`, "pause"}
	return slices.Concat(kubeImages(kubeVersion), kubeImages(nextKubeVersion), []imageStandIn{
		{"coredns", "/usr/local/bin/coredns", "mv usr/local/bin/coredns .", []string{"/coredns"}, []string{"/coredns -version"}},
		{"pause", "/usr/bin/busybox", "", pause, []string{"busybox sleep 0"}},
		{"busybox", "/usr/bin/busybox", applets, nil, []string{"sh -c true"}},
		// It differs from busybox, or a node that has the one would need no pull for the other.
		{"spare", "/usr/bin/busybox", applets + "; touch spare", nil, []string{"sh -c true"}},
		{
			"nginx", "/usr/sbin/nginx /usr/lib/nginx/modules/ngx_stream_module.so /etc/passwd /etc/group", "mkdir -p run var/lib/nginx var/log/nginx",
			[]string{"nginx", "-g", "load_module /usr/lib/nginx/modules/ngx_stream_module.so; daemon off;"},
			[]string{"nginx -v"},
		},
	})
}

func (l *lab) makeStandIns() error {
	build := l.command("go", "build", "-ldflags=-s -w", "-o", l.path("stand-ins", "crictl"), "github.com/spraycan/spraycan/test/lab/crictl")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	all := []func() error{
		func() error { return emptyDir(l.path("stand-ins")) },
		func() error { return finish(build) },
		func() error { return write(l.path("stand-ins", "nerdctl"), nerdctlScript, 0o755) },
		func() error { return l.run("cp", l.path("conda/bin/coredns"), l.path("tools/usr/local/bin")) },
	}
	for _, file := range fileStandIns() {
		all = append(all, func() error { return l.makeFile(file) })
	}
	for _, image := range imageStandIns() {
		all = append(all, func() error { return l.makeLayer(image) })
	}
	return steps(all...)
}

func (l *lab) makeFile(f fileStandIn) error {
	target := l.path("stand-ins", f.file())
	if f.members == nil {
		return l.run("cp", l.path(f.from), target)
	}
	return l.pack(target, l.path(f.from), append([]string{"--transform=s,^," + f.prefix + ","}, f.members...)...)
}

// madeFile is the outcome of makeFile.
type madeFile struct {
	fileStandIn
	content []byte
}

// readFileStandIns returns the files by their checksums.
func (l *lab) readFileStandIns() (map[string]madeFile, error) {
	files := map[string]madeFile{}
	for _, f := range fileStandIns() {
		content, err := os.ReadFile(l.path("stand-ins", f.file()))
		if err != nil {
			return nil, err
		}
		files[upstream.Checksum(content)] = madeFile{f, content}
	}
	return files, nil
}

func (l *lab) pack(target, dir string, args ...string) error {
	return l.run("tar", append([]string{"--create", "--use-compress-program=gzip -1", "--force-local", "--file", target, "--directory", dir}, args...)...)
}

// makeLayer gathers an image's files and tries them, as a fault would otherwise show only as a
// pod that dies half an hour later.
func (l *lab) makeLayer(image imageStandIn) error {
	const dir = "/tmp/image"
	root := l.path("tools", dir)
	inTools := func(script string) (string, error) {
		return output(l.command("chroot", l.path("tools"), "sh", "-ec", script))
	}
	if err := emptyDir(root); err != nil {
		return err
	}
	linked, err := inTools("ldd " + image.files + " || true") // it fails for a file that needs no library
	if err != nil {
		return err
	}
	libraries := map[string]bool{}
	files := image.files
	for _, match := range regexp.MustCompile(`(/\S+) \(0x`).FindAllStringSubmatch(linked, -1) {
		if !libraries[match[1]] {
			libraries[match[1]] = true
			files += " " + match[1]
		}
	}
	if _, err := inTools("cp --dereference --parents " + files + " " + dir + "\ncd " + dir + "\n" + image.setup); err != nil {
		return err
	}
	for _, trial := range image.trial {
		if err := l.run("env", append([]string{"-i", imagePath, "chroot", root}, strings.Fields(trial)...)...); err != nil {
			return fmt.Errorf("image %s does not work: %w", image.name, err)
		}
	}
	return l.pack(l.path("stand-ins", image.name+".tar.gz"), root, ".")
}

const imagePath = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// imageFor returns the stand-in for an image.
func (l *lab) imageFor(reference string) (v1.Image, error) {
	for _, standIn := range imageStandIns() {
		if !strings.HasPrefix(filepath.Base(reference)+":", standIn.name+":") {
			continue
		}
		layer, err := tarball.LayerFromFile(l.path("stand-ins", standIn.name+".tar.gz"))
		if err != nil {
			return nil, err
		}
		base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
			OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"},
			Config: v1.Config{Env: []string{imagePath, "GOGC=400"}, Entrypoint: standIn.entrypoint},
		})
		if err != nil {
			return nil, err
		}
		return mutate.AppendLayers(base, layer)
	}
	return nil, fmt.Errorf("the lab has no stand-in for image %s: add one to imageStandIns", reference)
}
