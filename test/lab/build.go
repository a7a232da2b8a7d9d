package main

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/pyindex"
	"github.com/spraycan/spraycan/test/upstream"
)

// Files beside the spec.
const (
	clusterBundle = "lab.tar"
	privateKey    = "spraycan.key"
	publicKey     = "spraycan.pub"
)

// connectedSide is the internet as the builder sees it. It is on the host's loopback, which no
// machine can reach.
type connectedSide struct {
	upstream  *upstream.Server
	python    *pyindex.Index
	debian    *debian.Archive
	debianURL string
	// served has the refs that the upstream holds.
	served map[string]bool
}

// buildClusterBundle starts the upstreams, and builds the cluster's bundle.
func (l *lab) buildClusterBundle() {
	l.run("cp", l.binary, "spraycan") // A build during the run must not change it.
	l.startUpstreams()
	l.builder("keygen")
	l.writeInventory()
	if l.cluster.beforeBuild != nil {
		l.cluster.beforeBuild(l)
	}
	l.build(".", l.clusterSpec(l.cluster.release), clusterBundle)
}

func (l *lab) startUpstreams() {
	l.served = map[string]bool{}
	l.upstream = upstream.Start()
	l.Cleanup(l.upstream.Close)
	// plan itself downloads helm, to look inside charts.
	archive, _ := l.makeFile(helmStandIn())
	l.serveFile(helmURL, l.read(archive))

	l.debian = l.debianArchive()
	packages := httptest.NewServer(l.debian)
	l.Cleanup(packages.Close)
	l.debianURL = packages.URL

	l.must(os.Setenv("SPRAYCAN_TEST_DOWNLOADS", l.downloads()))
	l.must(os.Setenv("PATH", l.pythonPrefix()+"/bin:"+os.Getenv("PATH")))
	l.python = pyindex.Start(l)
	l.python.AddStandalone("3.12", l.portablePython())
}

func (l *lab) releaseDir(release string) string { return filepath.Join(l.kubespray, release) }

// clusterSpec returns the cluster's spec for a release of kubespray, and serves that release's wheels.
func (l *lab) clusterSpec(release string) string {
	if !l.served[release] {
		l.python.AddReal(l.read(l.releaseDir(release)+"/requirements.txt"), "3.12", "amd64")
		l.served[release] = true
	}
	const spec = `name: lab
kubespray: {version: %s, source: %q}
inventories: [%s]
nodes: [%s]
extra: {images: [%s]}
`
	images := strings.Join(append([]string{webImage}, spareImages()...), ", ")
	own := fmt.Sprintf(spec, release, l.releaseDir(release), inventoryDir, l.debian.Node(l.debianURL, "amd64"), images)
	return l.merge(own+l.debian.Waive(l.debianURL)+l.python.Spec(), l.cluster.spec)
}

// build writes a spec into dir, serves what it plans, and builds a bundle. Both paths are beside the
// cluster's spec.
func (l *lab) build(dir, spec, bundle string, flags ...string) {
	began := time.Now()
	file := filepath.Join(dir, manifests.SpecFile)
	l.servePlan(file, spec)
	l.builder("lock", "-f", file)
	l.buildLocked(dir, bundle, flags...)
	l.held("%s is built in %s: %s", bundle, since(began), l.size(bundle))
}

func (l *lab) buildLocked(dir, bundle string, flags ...string) {
	l.prefetchPackages(l.path(dir, manifests.LockFile))
	spec := filepath.Join(dir, manifests.SpecFile)
	build := []string{"build", "-f", spec, "--locked", "--key", privateKey, "-o", bundle}
	l.builder(append(build, flags...)...)
}

func (l *lab) size(file string) string {
	info, err := os.Stat(l.path(file))
	l.must(err)
	return text.Size(info.Size())
}

// builder runs spraycan on the connected side, and returns its standard output.
func (l *lab) builder(args ...string) string {
	return l.output("spraycan "+strings.Join(args, " "), l.builderCommand(args...))
}

// builderCommand prepares spraycan on the connected side. Its proxy is a closed port, so a request
// for an upstream that has no stand-in fails without leaving the machine. All runs share its cache.
func (l *lab) builderCommand(args ...string) *exec.Cmd {
	command := l.command(l.path("spraycan"), args...)
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + l.dir, "XDG_CACHE_HOME=" + filepath.Join(l.downloads(), "builder"),
		"http_proxy=http://127.0.0.1:1", "https_proxy=http://127.0.0.1:1", "no_proxy=127.0.0.1",
	}
	return command
}

// servePlan writes a spec that points at the upstream, which gets a stand-in for each file and image
// that spraycan plans. The lab has no list of its own, so what the plan lacks is missing in the gap.
func (l *lab) servePlan(file, spec string) {
	l.write(l.path(file), l.merge(l.upstream.Spec(), spec))
	var plan struct {
		Artifacts []struct {
			Kind          manifests.Kind
			Ref, Checksum string
			Local         bool
		}
	}
	l.must(json.Unmarshal([]byte(l.builder("plan", "--json", "-f", file)), &plan))
	files := map[string]string{}
	for _, standIn := range l.fileStandIns() {
		path, checksum := l.makeFile(standIn)
		files[checksum] = path
	}
	for _, artifact := range plan.Artifacts {
		path, known := files[artifact.Checksum]
		switch {
		case l.served[artifact.Ref] || artifact.Local:
		case artifact.Kind == manifests.KindImage:
			l.serveImage(artifact.Ref, l.imageFor(artifact.Ref))
		case known:
			l.serveFile(artifact.Ref, l.read(path))
		case artifact.Kind == manifests.KindFile && !layout.Under(artifact.Ref, pyindex.StandaloneReleases):
			l.Fatalf("the lab has no stand-in for %s: add one to the cluster's files, or serve it", artifact.Ref)
		}
	}
	l.write(l.path(file), l.merge(l.upstream.Spec(), spec)) // Now the upstream knows its hosts.
}

// serveFile puts a file on the upstream, in place of any stand-in.
func (l *lab) serveFile(url string, content []byte) {
	l.upstream.AddFile(url, content)
	l.served[url] = true
}

// serveImage puts an image on the upstream, in place of any stand-in or earlier image of that tag.
func (l *lab) serveImage(reference string, image v1.Image) {
	_, err := l.upstream.Push(reference, image)
	l.must(err)
	l.served[reference] = true
}

// serveChart puts a chart's archive on the upstream's registry, under a reference with its version as tag.
func (l *lab) serveChart(reference string, archive []byte) {
	const media = "application/vnd.cncf.helm."
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), media+"config.v1+json")
	chart, err := mutate.AppendLayers(base, static.NewLayer(archive, media+"chart.content.v1.tar+gzip"))
	l.must(err)
	l.serveImage(reference, chart)
}

// packChart returns the archive that helm makes of a chart's directory.
func (l *lab) packChart(dir, version string, flags ...string) []byte {
	out := l.path("charts", filepath.Base(dir))
	l.run(helm()(l), append([]string{"package", dir, "--version", version, "--destination", out}, flags...)...)
	archives, err := filepath.Glob(out + "/*-" + version + ".tgz")
	l.must(err)
	return l.read(archives[0])
}

// prefetchPackages gets a lock's packages with one run of apt, in place of one for each.
func (l *lab) prefetchPackages(lockFile string) {
	lock, err := manifests.LoadLock(lockFile)
	l.must(err)
	var urls []string
	for _, artifact := range lock.Artifacts {
		if filepath.Ext(artifact.Ref) == ".deb" && !artifact.Local {
			urls = append(urls, artifact.Ref)
		}
	}
	l.must(l.debian.Fetch(urls...))
}
