package e2e

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/pyindex"
	"github.com/spraycan/spraycan/test/upstream"
)

const (
	gettingStarted = "../../docs/getting-started.md"
	readme         = "../../README.md"
)

// substitutions are all that the test changes in the page's commands.
var substitutions = []struct{ page, test, reason string }{
	{"--os ubuntu-24.04", "--os debian-12", "the real packages that tests can get are Debian's"},
	{"/media/usb/prod.tar", "prod.tar", "both sides of the air gap are one directory"},
	{"sudo install spraycan /usr/local/bin", "install spraycan bin", "this host's directories must not change"},
	{"sudo spraycan install", "spraycan install --no-start", "this host must get no service and no account"},
	{"10.0.0.5:8443", `"$ADDRESS"`, "the site is on loopback"},
	{"spraycan deploy prod", "spraycan deploy prod --dry-run", "there are no nodes"},
}

// notRun maps each command of the page that a test cannot run to the reason.
var notRun = map[string]string{
	`sudo usermod -aG spraycan-operators "$USER"`: "this host's accounts must not change",
	"spraycan smoke prod":                         "there is no cluster",
	"spraycan exec prod -- kubectl get nodes":     "there is no cluster, and kubectl is a stand-in",

	"sudo spraycan rehearse prod.tar -i inventory/prod --pub spraycan.pub": "no cluster runs on stand-in programs",
}

// The packages and wheels are real, and the programs and images are stand-ins. The tree is the
// release's variables, or the whole of v2.31.0 if SPRAYCAN_TEST_KUBESPRAY names its directory.
func TestGettingStartedGivesNoGapAndNoWarning(t *testing.T) {
	t.Parallel()
	commands := adaptCommands(t, gettingStartedCommands(t))
	need.Tool(t, "uv")
	need.Tool(t, "openssl")
	p := newProject(t)
	p.addSampleRelease()
	archive := debian.Serve(t, "debian-12")

	// The bundle's own spraycan takes over once the page has installed it in bin.
	require.NoError(t, os.Mkdir(p.Path("bin"), 0o755))
	path := p.Path("bin") + ":" + filepath.Dir(p.Binary) + ":" + os.Getenv("PATH")
	p.Env = append(p.Env, "PATH="+path, "ADDRESS="+p.FreeAddress())

	printed := map[string]string{}
	run := func(command string) {
		t.Helper()
		result := p.Expect(0, "bash", "-e", "-u", "-o", "pipefail", "-c", command)
		assert.NotRegexp(t, `(?im)^\W*(warning|gap)\b.*`, result.Stderr+result.Stdout, command)
		printed[command] = result.Stdout + result.Stderr
	}
	for _, command := range commands {
		run(command)
		switch {
		case strings.HasPrefix(command, "spraycan init"):
			p.pointAtStandIns(archive)
		case strings.HasPrefix(command, "spraycan plan"):
			// One call of apt for all packages is much faster than one for each during the build.
			run("spraycan lock")
			p.prefetchPackages(archive)
		}
	}
	run("spraycan check prod.tar -i inventory/prod")
	assert.Contains(t, p.Run("plan", "--json").Stdout, `"gaps": []`)

	step5 := section(t, gettingStarted, "## 5. ", "## 6. ")
	assert.Contains(t, step5, "the first command prints your fingerprint, the third `Verified OK`, and the last `1`")
	checks := shellCommands(step5)
	fingerprint := regexp.MustCompile(`\b[0-9a-f]{64}\b`).FindString(printed["spraycan keygen"])
	assert.Equal(t, fingerprint+"  -\n", printed[checks[0]])
	assert.Equal(t, "Verified OK\n", printed[checks[2]])
	assert.Equal(t, "1\n", printed[checks[len(checks)-1]])
}

func TestTheReadmesCommandsAreThoseOfGettingStarted(t *testing.T) {
	t.Parallel()
	// The README leaves out steps 4 and 5, which only check the bundle, and the last command.
	connected := shellCommands(section(t, gettingStarted, "## 2. ", "## 4. "))
	site := shellCommands(section(t, gettingStarted, "## 6. ", "## Other ways"))
	want := slices.Concat(connected, site[:len(site)-1])
	assert.Equal(t, want, shellCommands(section(t, readme, "On a connected Linux", "## Status")))
}

// gettingStartedCommands returns the commands of steps 2 to 7. Step 1 builds spraycan, as the harness does.
func gettingStartedCommands(t *testing.T) []string {
	return shellCommands(section(t, gettingStarted, "## 2. ", "## Other ways"))
}

// adaptCommands applies notRun and substitutions. It stops the test before anything runs if an entry
// matches no command, as the command that it should have made harmless may be there in other words.
func adaptCommands(t *testing.T, page []string) []string {
	for command, reason := range notRun {
		require.Contains(t, page, command, "this entry of notRun (%s) is not on the page", reason)
	}
	runnable := slices.DeleteFunc(page, func(command string) bool { return notRun[command] != "" })
	script := strings.Join(runnable, "\n")
	for _, entry := range substitutions {
		require.Contains(t, script, entry.page, "this substitution (%s) is not on the page", entry.reason)
		script = strings.ReplaceAll(script, entry.page, entry.test)
	}
	require.NotContains(t, script, "sudo", "a command with sudo needs an entry in substitutions or notRun")
	return strings.Split(script, "\n")
}

// section returns the part of a page between the starts of two lines.
func section(t *testing.T, file, from, to string) string {
	page, err := os.ReadFile(file)
	require.NoError(t, err)
	_, rest, found := strings.Cut(string(page), "\n"+from)
	require.True(t, found, "no line of %s starts with %q", file, from)
	text, _, found := strings.Cut(rest, "\n"+to)
	require.True(t, found, "no later line of %s starts with %q", file, to)
	return text
}

var shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")

// shellCommands returns the lines of the sh blocks in Markdown, without comments and empty lines.
func shellCommands(markdown string) []string {
	var commands []string
	for _, block := range shellBlock.FindAllStringSubmatch(markdown, -1) {
		for line := range strings.Lines(block[1]) {
			command, _, _ := strings.Cut(" "+line, " # ")
			command = strings.TrimSpace(command)
			if command != "" {
				commands = append(commands, command)
			}
		}
	}
	return commands
}

// prefetchPackages gives the archive the packages that the lock pins.
func (p *project) prefetchPackages(archive *debian.Archive) {
	var packages []string
	for _, artifact := range p.lock().Find(manifests.KindPackage) {
		packages = append(packages, artifact.Ref)
	}
	require.NoError(p.T, archive.Fetch(packages...))
}

// sampleHosts is the sample's inventory.ini, filled in.
const sampleHosts = `[kube_control_plane]
node1 ansible_host=10.3.0.1 ip=10.3.0.1 etcd_member_name=etcd1
node2 ansible_host=10.3.0.2 ip=10.3.0.2 etcd_member_name=etcd2
node3 ansible_host=10.3.0.3 ip=10.3.0.3 etcd_member_name=etcd3

[etcd:children]
kube_control_plane

[kube_node]
node4 ansible_host=10.3.0.4 ip=10.3.0.4
node5 ansible_host=10.3.0.5 ip=10.3.0.5
`

// addSampleRelease gives upstream kubespray's tarball, and the user a copy of its sample inventory.
func (p *project) addSampleRelease() {
	tree := cmp.Or(os.Getenv("SPRAYCAN_TEST_KUBESPRAY"), need.Shared(p.T, "kubespray/fixtures/v2.31.0"))
	p.Expect(0, "cp", "-R", tree+"/.", "kubespray-2.31.0")
	p.Expect(0, "chmod", "-R", "u+w", "kubespray-2.31.0")
	if len(p.glob("kubespray-2.31.0/cluster.yml")) == 0 {
		p.Write("kubespray-2.31.0/cluster.yml", "- hosts: all\n")
	}
	tarball := p.Expect(0, "tar", "-czf", "-", "kubespray-2.31.0").Stdout
	p.up.AddFile("https://github.com/kubernetes-sigs/kubespray/archive/v2.31.0.tar.gz", []byte(tarball))
	require.NoError(p.T, os.CopyFS(p.Path("inventory/prod"), os.DirFS(tree+"/inventory/sample")))
	p.Write("inventory/prod/inventory.ini", sampleHosts)
}

// pointAtStandIns adds to the spec that init wrote only what sends its downloads to loopback.
func (p *project) pointAtStandIns(archive *debian.Archive) {
	index := pyindex.Start(p.T)
	index.AddReal([]byte(p.Read("kubespray-2.31.0/requirements.txt")), "3.12", runtime.GOARCH)
	index.AddRealStandalone()
	written := strings.Replace(p.Read("spraycan.yaml"), "site: {arch: amd64}", "site: {arch: "+runtime.GOARCH+"}", 1)
	spec, err := manifests.LoadSpec(p.Path("spraycan.yaml"))
	require.NoError(p.T, err)
	var mirrors []string
	for _, repo := range spec.Nodes[0].Repos {
		mirrors = append(mirrors, repo.URL)
	}
	written += archive.WaiveIn(spec.Nodes[0].Repos) + index.Spec()
	for _, url := range slices.Compact(slices.Sorted(slices.Values(mirrors))) {
		written += fmt.Sprintf("  %q: %s\n", url, archive.URL)
	}
	p.Write("spraycan.yaml", written+strings.TrimPrefix(p.up.Spec(), "upstreams:\n"))

	plan := planOf(p.User)
	for _, image := range plan.refs("image") {
		p.addImage(image)
	}
	accept := "accept:\n"
	for _, url := range plan.refs("file") {
		checksum := p.up.AddFile(url, upstream.Gzip(wholeTar(p.T)))
		accept += fmt.Sprintf("  - {ref: %q, checksum: %q, reason: a stand-in}\n", url, checksum)
	}
	p.Write("spraycan.yaml", written+strings.TrimPrefix(p.up.Spec(), "upstreams:\n")+accept)
}

// wholeTar returns a tar archive of two files.
func wholeTar(t testing.TB) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, name := range []string{"a", "b"} {
		require.NoError(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: 4096}))
		_, err := w.Write(upstream.Noise(name[0], 4096))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.Bytes()
}
