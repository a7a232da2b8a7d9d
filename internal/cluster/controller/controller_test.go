package controller

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/mockgalaxy"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/pyindex"
)

const toolWheel = "tool-1.0-py3-none-any.whl"

type testSite struct {
	t        *testing.T
	manifest *bundle.Manifest
	blobs    *store.Store
	dir      string
}

func newSite(t *testing.T, python string) *testSite {
	if python != "" && runtime.GOOS != "linux" {
		t.Skip("a site runs Linux")
	}
	manifest := &bundle.Manifest{Name: "prod", Sequence: 1, Lock: &manifests.Lock{Python: python, Site: manifests.Site{Arch: runtime.GOARCH}}}
	manifest.Paths = map[string]manifests.Blob{}
	return &testSite{t, manifest, store.New(t.TempDir()), filepath.Join(t.TempDir(), "my tools")}
}

func (s *testSite) add(path string, content []byte) {
	blob, err := s.blobs.PutBytes(content)
	require.NoError(s.t, err)
	s.manifest.Paths[path] = blob
}

func (s *testSite) prepare() (*Tools, error) {
	return Prepare(s.t.Context(), s.manifest, s.blobs, s.dir, nil)
}

func (s *testSite) made() []string {
	entries, err := filepath.Glob(filepath.Join(s.dir, "*-*.*"))
	require.NoError(s.t, err)
	return entries
}

// newSystemSite has the real pip and one tool, and a PATH whose only Python lacks ensurepip.
func newSystemSite(t *testing.T) *testSite {
	index := pyindex.Start(t)
	pip := index.RealWheels(nil, "3.12", runtime.GOARCH)[0]
	python := t.TempDir()
	require.NoError(t, fileio.ExtractTar(bytes.NewReader(index.RealStandalone()), python))
	t.Setenv("PATH", python+"/python/bin")
	require.Error(t, exec.Command("python3", "-c", "import ensurepip").Run())
	s := newSite(t, "system-3.12")
	s.add("pypi/wheels/"+pip.Name, pip.Content)
	s.add("pypi/wheels/"+toolWheel, pyindex.Wheel(toolWheel).Content)
	return s
}

func requireWorks(t *testing.T, tools *Tools) {
	t.Helper()
	tool, err := tools.LookPath("tool")
	require.NoError(t, err)
	out, err := exec.Command(tool).CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Equal(t, toolWheel+"\n", string(out))
}

func TestOneVirtualenvServesEveryCallerAndBundleWithItsWheels(t *testing.T) {
	s := newSystemSite(t)
	t.Setenv("PIP_TARGET", t.TempDir())
	t.Setenv("PYTHONHOME", "/absent")
	defer syscall.Umask(syscall.Umask(0o077))
	results := make([]*Tools, 4)
	var callers errgroup.Group
	for i := range results {
		callers.Go(func() (err error) {
			results[i], err = s.prepare()
			return err
		})
	}
	require.NoError(t, callers.Wait())
	require.NoError(t, os.Unsetenv("PYTHONHOME"))
	requireWorks(t, results[0])
	pythons, _ := filepath.Glob(results[0].Bin + "/python*")
	assert.Equal(t, []string{results[0].Bin + "/python", results[0].Bin + "/python3"}, pythons,
		"Ansible would choose a python3.N on PATH for a node with a local connection")
	s.manifest.Sequence++
	later, err := s.prepare()
	require.NoError(t, err)
	assert.Equal(t, []*Tools{later, later, later, later}, results)
	assert.Len(t, s.made(), 1)
	for _, path := range []string{filepath.Dir(later.Bin), later.Bin + "/tool"} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o755), info.Mode().Perm(), "other operators can use %s", path)
	}

	s.add("pypi/wheels/more-1-py3-none-any.whl", pyindex.Wheel("more-1-py3-none-any.whl").Content)
	other, err := s.prepare()
	require.NoError(t, err)
	assert.FileExists(t, other.Bin+"/more")
	assert.NoFileExists(t, later.Bin+"/more")
}

func TestAKilledAttemptIsNeverUsed(t *testing.T) {
	const variable = "SPRAYCAN_TEST_VICTIM"
	if job := os.Getenv(variable); job != "" {
		var victim struct {
			Manifest   *bundle.Manifest
			Blobs, Dir string
		}
		require.NoError(t, json.Unmarshal([]byte(job), &victim))
		_, err := Prepare(t.Context(), victim.Manifest, store.New(victim.Blobs), victim.Dir, nil)
		require.NoError(t, err)
		return
	}
	s := newSystemSite(t)
	job, err := json.Marshal(map[string]any{"Manifest": s.manifest, "Blobs": s.blobs.Dir(), "Dir": s.dir})
	require.NoError(t, err)
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env, victim.SysProcAttr = append(os.Environ(), variable+"="+string(job)), &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, victim.Start())
	var installing []string
	require.Eventually(t, func() bool {
		installing, _ = filepath.Glob(s.dir + "/*/wheels/" + toolWheel)
		return installing != nil
	}, time.Minute, 5*time.Millisecond)
	require.NoError(t, syscall.Kill(-victim.Process.Pid, syscall.SIGKILL))
	require.ErrorContains(t, victim.Wait(), "killed")

	tools, err := s.prepare()
	require.NoError(t, err)
	requireWorks(t, tools)
	assert.Len(t, s.made(), 1)
	assert.NoDirExists(t, filepath.Dir(installing[0]))
}

func TestADamagedOrMissingWheelIsNotInstalled(t *testing.T) {
	s := newSystemSite(t)
	path := s.blobs.Path(s.manifest.Paths["pypi/wheels/"+toolWheel].Digest)
	require.NoError(t, os.WriteFile(path, pyindex.Wheel(toolWheel, "more").Content, 0o644))
	_, err := s.prepare()
	assert.ErrorIs(t, err, fault.Mismatch)
	require.NoError(t, os.Remove(path))
	_, err = s.prepare()
	assert.ErrorIs(t, err, fault.Missing)
	assert.ErrorContains(t, err, "the site lacks "+toolWheel)
	assert.Empty(t, s.made())
}

func TestTheWrongSystemPythonIsNamedWithTheOneNeeded(t *testing.T) {
	out, err := exec.Command(need.Tool(t, "python3"), "-c", `import sys; print(sys.version_info[1], sys.executable)`).Output()
	require.NoError(t, err)
	minor, python, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	t.Setenv("PATH", filepath.Dir(python))
	_, err = newSite(t, "system-3.99").prepare()
	assert.ErrorIs(t, err, fault.Missing)
	assert.ErrorContains(t, err, fmt.Sprintf("needs this machine's own Python 3.99, and PATH has 3.%s at /", minor))
}

func TestAControllerForAnotherArchitectureIsRefused(t *testing.T) {
	s := newSite(t, "3.12")
	s.manifest.Lock.Site.Arch = "s390x"
	_, err := s.prepare()
	assert.ErrorIs(t, err, fault.Missing)
	assert.ErrorContains(t, err, "site: {arch: "+runtime.GOARCH+"}")
}

func TestABundleWithoutAControllerLeavesEverythingAlone(t *testing.T) {
	s := newSite(t, "")
	tools, err := s.prepare()
	require.NoError(t, err)
	assert.Equal(t, &Tools{}, tools)
	env, err := tools.Environ([]string{"PATH=/bin", "PYTHONPATH=/mine"}, t.TempDir())
	require.NoError(t, err)
	assert.Equal(t, []string{"PATH=/bin", "PYTHONPATH=/mine"}, env)
	assert.NoDirExists(t, s.dir)
}

func TestEnvironKeepsWhatAnsibleFoundBefore(t *testing.T) {
	dir := t.TempDir()
	mockgalaxy.Files{"ansible.cfg": "[other]\r\nroles_path = no\r\n[defaults]\r\n# roles_path = no\r\nroles_path: roles:$VIRTUAL_ENV/share ; why\r\n"}.Write(t, dir)
	tools := &Tools{Bin: "/v/bin", Roles: "/r", Collections: "/c"}
	env, err := tools.Environ([]string{"PATH=/old", "PATH=/bin", "PYTHONPATH=/mine", "ANSIBLE_ROLES_PATH=/mine"}, dir)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{
		"PATH=/v/bin:/bin", "VIRTUAL_ENV=/v",
		"ANSIBLE_ROLES_PATH=" + dir + "/roles:$VIRTUAL_ENV/share:/mine:/r",
		"ANSIBLE_COLLECTIONS_PATH=/c:~/.ansible/collections:/usr/share/ansible/collections",
	}, env)
}
