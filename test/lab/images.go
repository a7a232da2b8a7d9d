package main

import (
	"encoding/json"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// imageStandIn takes the place of an image. It has one layer.
type imageStandIn struct {
	// name is the last part of the repository, with ":tag" if it stands for one tag. "*" is any image.
	name string
	// programs go into /usr/local/bin.
	programs []source
	// tools are shell patterns in the root of toolPackages. The libraries that they need come too.
	tools string
	// setup is a shell script, which runs in the image's directory.
	setup      string
	entrypoint []string
	user       string
	// trials are commands that must succeed in the image.
	trials []string
}

const (
	imagePath = "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// conda-forge's builds need the loader even where ldd calls them static.
	loader       = "/lib64/ld-linux-x86-64.so.2"
	networkTools = "/usr/sbin/iptables* /usr/sbin/ip6tables* /usr/lib/*/xtables/* /usr/sbin/ipset " +
		"/usr/sbin/conntrack /usr/sbin/nft /usr/sbin/modprobe /etc/protocols"
)

// busybox returns an image with a shell. Each name gets a layer of its own, so that a node which has
// one such image must still pull another.
func busybox(name string) imageStandIn {
	return imageStandIn{
		name: name, tools: "/usr/bin/busybox", trials: []string{"sh -c true"},
		setup: "mkdir bin tmp; for applet in $(busybox --list); do ln -s /usr/bin/busybox bin/$applet; done\n" +
			"echo '" + name + "' >name",
	}
}

func kubernetesImages(version string) []imageStandIn {
	image := func(name string) imageStandIn {
		return imageStandIn{
			name: name + ":v" + version, tools: loader, trials: []string{name + " --version"},
			programs: []source{fromConda("kubernetes="+version, "bin/"+name)},
		}
	}
	proxy := image("kube-proxy")
	proxy.tools += " " + networkTools
	proxy.trials = append(proxy.trials, "iptables -m comment --help", "conntrack --version", "nft --version")
	return []imageStandIn{image("kube-apiserver"), image("kube-controller-manager"), image("kube-scheduler"), proxy}
}

func imageStandIns() []imageStandIn {
	const (
		kubeRouter = "github.com/cloudnativelabs/kube-router/v2/cmd/kube-router"
		autoscaler = "github.com/kubernetes-sigs/cluster-proportional-autoscaler/cmd/cluster-proportional-autoscaler"
		stream     = "/usr/lib/nginx/modules/ngx_stream_module.so"
	)
	return slices.Concat(kubernetesImages(olderKubernetes), kubernetesImages(newerKubernetes), []imageStandIn{
		busybox("busybox"), busybox("web"), busybox("spare"), nfdImage(),
		{
			// kubeadm tries a cluster's health with a job that runs `pause -v`.
			name: "pause", tools: "/usr/bin/busybox", trials: []string{"busybox sleep 0"},
			entrypoint: []string{"/usr/bin/busybox", "sh", "-c", `[ "$1" = -v ] || exec busybox sleep inf`, "pause"},
		},
		{
			name: "coredns", programs: []source{fromConda("coredns="+corednsVersion, "bin/coredns")}, tools: loader,
			setup: "mv usr/local/bin/* .", entrypoint: []string{"/coredns"}, trials: []string{"/coredns -version"},
		},
		{
			name: "cluster-proportional-autoscaler", programs: []source{fromGo(autoscaler, "v"+autoscalerVersion)},
			setup: "mv usr/local/bin/* .", trials: []string{"/cluster-proportional-autoscaler --version"},
		},
		{
			name: "kube-router", programs: []source{fromGo(kubeRouter, "v"+kubeRouterVersion)},
			tools: networkTools + " /usr/sbin/ip", setup: "mkdir -p etc/iproute2 tmp; touch etc/iproute2/rt_tables",
			entrypoint: []string{"kube-router"}, trials: []string{"ip -Version", "ipset help"},
		},
		{
			name: "nginx", tools: "/usr/sbin/nginx /etc/passwd /etc/group " + stream,
			setup: "mkdir -p run var/lib/nginx var/log/nginx", trials: []string{"nginx -v"},
			entrypoint: []string{"nginx", "-g", "load_module " + stream + "; daemon off;"},
		},
	})
}

// imageFor returns the stand-in for an image.
func (l *lab) imageFor(reference string) v1.Image {
	name, _, _ := strings.Cut(path.Base(reference), "@")
	all := slices.Concat(l.cluster.images, imageStandIns())
	i := slices.IndexFunc(all, func(s imageStandIn) bool { return strings.HasPrefix(name+":", s.name+":") })
	if i < 0 {
		i = slices.IndexFunc(all, func(s imageStandIn) bool { return s.name == "*" })
	}
	if i < 0 {
		l.Fatalf("the lab has no stand-in for image %s: add one to the cluster's images", reference)
	}
	return l.makeImage(all[i])
}

func (l *lab) makeImage(standIn imageStandIn) v1.Image {
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"},
		// Memory is plentiful and processors are not, so Go programs collect less often.
		Config: v1.Config{Env: []string{imagePath, "GOGC=400"}, Entrypoint: standIn.entrypoint, User: standIn.user},
	})
	l.must(err)
	image, err := mutate.AppendLayers(base, l.makeLayer(standIn))
	l.must(err)
	return image
}

// layer is a tar.gz of the cache with its digests, which take seconds to compute.
type layer struct {
	v1.Layer `json:"-"` // nil; nothing asks for the tar itself

	path           string
	Blob, Unpacked v1.Hash
	Bytes          int64
}

func (c layer) Digest() (v1.Hash, error)            { return c.Blob, nil }
func (c layer) DiffID() (v1.Hash, error)            { return c.Unpacked, nil }
func (c layer) Size() (int64, error)                { return c.Bytes, nil }
func (c layer) MediaType() (types.MediaType, error) { return types.DockerLayer, nil }
func (c layer) Compressed() (io.ReadCloser, error)  { return os.Open(c.path) }

func (l *lab) makeLayer(image imageStandIn) layer {
	var programs []string
	for _, program := range image.programs {
		programs = append(programs, program(l))
	}
	name, _, _ := strings.Cut(strings.ReplaceAll(image.name, "*", "any"), ":")
	dir := l.once(keyed("image-"+name, append(programs, image.tools, image.setup)...), func(dir string) {
		root, err := os.MkdirTemp(l.tools()+"/tmp", "image")
		l.must(err)
		defer os.RemoveAll(root)
		l.fillImage(root, image, programs)
		l.pack(dir+"/layer.tar.gz", "--directory", root, ".")
		l.write(dir+"/layer.json", l.describeLayer(dir+"/layer.tar.gz"))
	})
	made := layer{path: dir + "/layer.tar.gz"}
	l.must(json.Unmarshal(l.read(dir+"/layer.json"), &made))
	return made
}

func (l *lab) describeLayer(file string) string {
	packed, err := tarball.LayerFromFile(file)
	l.must(err)
	var digests layer
	digests.Blob, err = packed.Digest()
	l.must(err)
	digests.Unpacked, err = packed.DiffID()
	l.must(err)
	digests.Bytes, err = packed.Size()
	l.must(err)
	description, err := json.Marshal(digests)
	l.must(err)
	return string(description)
}

var libraryPath = regexp.MustCompile(`(/\S+) \(0x`)

// fillImage gathers an image's files and tries them, as a fault would otherwise show only as a pod
// that dies minutes later.
func (l *lab) fillImage(root string, image imageStandIn, programs []string) {
	inside := "/tmp/" + filepath.Base(root)
	inTools := func(script string) string { return l.run("chroot", l.tools(), "sh", "-ec", "cd "+inside+"\n"+script) }
	l.must(os.Chmod(root, 0o755))
	for _, program := range programs {
		l.run("install", "-D", "--target-directory", root+"/usr/local/bin", program)
	}
	var libraries []string
	linked := inTools("ldd usr/local/bin/* " + image.tools + " 2>/dev/null || true") // Some need no library.
	for _, match := range libraryPath.FindAllStringSubmatch(linked, -1) {
		libraries = append(libraries, match[1])
	}
	files := slices.Compact(slices.Sorted(slices.Values(append(libraries, strings.Fields(image.tools)...))))
	if len(files) > 0 {
		inTools("cp --dereference --parents " + strings.Join(files, " ") + " .")
	}
	inTools(image.setup)
	for _, trial := range image.trials {
		l.run("env", append([]string{"-i", imagePath, "chroot", root}, strings.Fields(trial)...)...)
	}
}
