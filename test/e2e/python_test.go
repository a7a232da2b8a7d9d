//go:build linux

package e2e

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/cluster/controller"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/pyindex"
)

// withoutNetwork runs do, and the programs that it starts, in an empty network namespace.
func withoutNetwork(do func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with its namespace
		err := syscall.Unshare(syscall.CLONE_NEWNET)
		if err == nil {
			err = do()
		}
		done <- err
	}()
	return <-done
}

func TestEachReleaseGetsItsAnsibleWithNoNetwork(t *testing.T) {
	t.Parallel()
	need.Root(t)
	need.Tool(t, "uv")
	for release, core := range map[string]string{"v2.29.1": "2.17.", "v2.30.0": "2.17.", "v2.31.0": "2.18."} {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			requirements, err := os.ReadFile(need.Shared(t, "kubespray/fixtures/"+release+"/requirements.txt"))
			require.NoError(t, err)
			index := pyindex.Start(t)
			index.AddReal(requirements, "3.12", runtime.GOARCH)
			index.AddRealStandalone()
			p := newMiniProject(t)
			p.Write("kubespray/requirements.txt", string(requirements))
			bundle := p.Build("name: prod\nkubespray: {source: kubespray}\ninventories: [hosts.ini]\nsite: {arch: " + runtime.GOARCH + "}\n" +
				index.Spec() + strings.TrimPrefix(p.up.Spec(), "upstreams:\n"))
			index.Close()
			p.install(bundle)

			var tools *controller.Tools
			start := time.Now()
			require.NoError(t, withoutNetwork(func() (err error) {
				tools, err = prepareTools(p.User)
				return err
			}))
			t.Logf("made the virtualenv in %s", time.Since(start).Round(time.Second))
			useTools(p.User, tools)
			p.Expect(0, "env", "pip", "check")
			installed := p.Expect(0, "env", "pip", "freeze", "--all").Stdout
			for line := range strings.Lines(string(requirements)) {
				if !strings.HasPrefix(line, "#") {
					assert.Contains(t, installed, line)
				}
			}
			artifacts := p.lock().Artifacts
			locked := artifacts[slices.IndexFunc(artifacts, func(a manifests.Artifact) bool { return a.Name == "ansible-core" })].Version
			assert.Contains(t, locked, core)
			version := p.Expect(0, "env", "LC_ALL=C.UTF-8", "ansible-playbook", "--version").Stdout
			assert.Contains(t, version, "ansible-playbook [core "+locked+"]")
			assert.Contains(t, version, "("+p.Path("site/tools"))
			if release == "v2.31.0" {
				p.Env = append(p.Env, "LC_ALL=xx_XX.UTF-8")
				assert.Contains(t, p.Fail(1, "env", "create", "a", "-i", "hosts.ini"), "Ansible does not start on this host")
			}
		})
	}
}

func TestPipInstallsFromTheSite(t *testing.T) {
	t.Parallel()
	need.Tool(t, "uv")
	need.Tool(t, "python3")
	pip := need.Tool(t, "pip")
	index := pyindex.Start(t)
	library := pyindex.Wheel("My_Library-1.0+local-py3-none-any.whl")
	library.RequiresPython = ">=3.6,<4"
	index.Add(pyindex.Wheel("pip-25.0-py3-none-any.whl"), pyindex.Wheel("tool-1.0-py3-none-any.whl", "my.library"), library, pyindex.File{Name: "native-1.0.tar.gz"})
	index.AddStandalone("3.12", []byte("Python"))
	p := newProject(t)
	spec := func(extra string) string {
		return fmt.Sprintf("name: prod\nextra: {python: [%s]}\n%s", extra, index.Spec())
	}

	p.Write("spraycan.yaml", spec("tool, native"))
	assert.Contains(t, p.failBuild(1), "native (extra.python) cannot be met by wheels")

	bundle := p.Build(spec("tool"))
	index.Add(pyindex.Wheel("tool-2.0-py3-none-any.whl"))
	require.NoError(t, os.RemoveAll(p.Path("cache")))
	p.build("again.tar")
	assert.Equal(t, p.sum("bundle.tar"), p.sum("again.tar"), "the lock holds when the index moves on")
	index.Close()

	site := p.Serve(bundle)
	p.Expect(0, "env", "PIP_CONFIG_FILE="+os.DevNull, "REQUESTS_CA_BUNDLE="+site.CA, pip, "--isolated", "install", "--disable-pip-version-check",
		"--cert", site.CA, "--index-url", site.URL+"/bundles/prod/1/pypi/simple/", "--target", "installed", "tool")
	assert.DirExists(t, p.Path("installed/tool-1.0.dist-info"))
	assert.FileExists(t, p.Path("installed/My_Library.py"))
	_, projects := site.Get("/bundles/prod/1/pypi/simple/")
	assert.Contains(t, projects, `<a href="my-library/">`)
}
