// Package harness runs the real spraycan binary as a user would, in a directory of its own.
package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// The binary and a key pair are slow to make, so each test process makes them once.
var (
	scratch = sync.OnceValues(func() (string, error) {
		dir, err := os.MkdirTemp("", "spraycan-test-")
		if err != nil {
			return "", err
		}
		return dir, os.Chmod(dir, 0o755)
	})
	compiled = sync.OnceValues(func() (string, error) {
		dir, err := scratch()
		if err != nil {
			return "", err
		}
		binary := filepath.Join(dir, "spraycan")
		build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "github.com/spraycan/spraycan/cmd/spraycan")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		for _, command := range []*exec.Cmd{build, exec.Command(binary, "keygen", "--dir", dir)} {
			if out, err := command.CombinedOutput(); err != nil {
				return "", fmt.Errorf("%s: %w\n%s", command, err, out)
			}
		}
		return binary, nil
	})
)

// Main runs a package's tests and removes what they shared. Call it from TestMain.
func Main(m *testing.M) {
	m.Run()
	if dir, err := scratch(); err == nil {
		os.RemoveAll(dir)
	}
}

// User is someone with a working directory, which is also their home and holds their cache.
type User struct {
	T      testing.TB
	Binary string
	Dir    string
	// Key and Pub are a key pair that all users of a test process share.
	Key, Pub string
	// Env is added to the environment of each command.
	Env []string
}

// New returns a user with an empty directory. Their proxy is a closed port on loopback, so a
// request for an upstream that the test did not replace fails without leaving the machine.
func New(t testing.TB) *User {
	t.Helper()
	return In(t, t.TempDir())
}

// In is New in a directory that the caller has made and will remove.
func In(t testing.TB, dir string) *User {
	t.Helper()
	binary, err := compiled()
	require.NoError(t, err)
	shared := filepath.Dir(binary)
	u := &User{T: t, Binary: binary, Dir: dir, Key: filepath.Join(shared, "spraycan.key"), Pub: filepath.Join(shared, "spraycan.pub")}
	u.Env = []string{
		"HOME=" + dir, "XDG_CACHE_HOME=" + u.Path("cache"), "SPRAYCAN_SITE=" + u.Path("site"),
		"DOCKER_CONFIG=" + u.Path(".docker"), "NETRC=" + u.Path(".netrc"),
	}
	u.UseProxy("http://127.0.0.1:1")
	return u
}

// UseProxy sends all that is not for loopback to a proxy.
func (u *User) UseProxy(url string) {
	for name, value := range map[string]string{"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1"} {
		u.Env = append(u.Env, name+"="+value, strings.ToUpper(name)+"="+value)
	}
}

// Path returns a path in the user's directory.
func (u *User) Path(name string) string { return filepath.Join(u.Dir, name) }

// Write writes a file in the user's directory, and returns its path.
func (u *User) Write(name, content string) string {
	u.T.Helper()
	require.NoError(u.T, os.MkdirAll(filepath.Dir(u.Path(name)), 0o755))
	require.NoError(u.T, os.WriteFile(u.Path(name), []byte(content), 0o644))
	return u.Path(name)
}

// Read returns a file of the user's directory.
func (u *User) Read(name string) string {
	u.T.Helper()
	data, err := os.ReadFile(u.Path(name))
	require.NoError(u.T, err)
	return string(data)
}

// WriteScript is Write for a file that can be run.
func (u *User) WriteScript(name, content string) string {
	u.T.Helper()
	// A child that another test started meanwhile would have it open, and running it would give ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(u.T, os.Chmod(u.Write(name, content), 0o755))
	return u.Path(name)
}

// Fake puts a script on the user's PATH, ahead of any real program of that name.
func (u *User) Fake(program, script string) {
	u.T.Helper()
	u.WriteScript("bin/"+program, script)
	u.Env = append(u.Env, "PATH="+u.Path("bin")+":"+os.Getenv("PATH"))
}

// personal matches the variables that would lead a test to the servers, logins or files of whoever runs it.
var personal = regexp.MustCompile(`^(?i:ANSIBLE_|AWS_|GIT_|HELM_|KUBE|PIP_|REGISTRY_|SPRAYCAN_|SSH_|TF_|UV_|XDG_|ALL_PROXY=)`)

// Environ returns the whole environment of the user's commands.
func (u *User) Environ() []string {
	return append(slices.DeleteFunc(os.Environ(), personal.MatchString), u.Env...)
}

// Command prepares any program to run in the user's directory and environment.
func (u *User) Command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Env = u.Dir, u.Environ()
	return command
}

// Start runs a command until it ends or the test does. Its standard error, unless set, goes
// to a file of the user's, which a failed test shows.
func (u *User) Start(command *exec.Cmd, log string) {
	u.T.Helper()
	file, err := os.Create(u.Path(log))
	require.NoError(u.T, err)
	defer file.Close()
	if command.Stderr == nil {
		command.Stderr = file
	}
	require.NoError(u.T, command.Start())
	u.T.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
		if u.T.Failed() {
			u.T.Logf("%s:\n%s", log, u.Read(log))
		}
	})
}

// Result is how a command ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Exec runs a command to its end, whatever its exit code.
func (u *User) Exec(command *exec.Cmd) Result {
	u.T.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		require.NoError(u.T, err)
	}
	return Result{command.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Expect runs a program and requires an exit code.
func (u *User) Expect(code int, program string, args ...string) Result {
	u.T.Helper()
	result := u.Exec(u.Command(program, args...))
	require.Equal(u.T, code, result.Code, "%s %s\n%s%s", program, strings.Join(args, " "), result.Stdout, result.Stderr)
	return result
}

// Run runs spraycan and requires success.
func (u *User) Run(args ...string) Result {
	u.T.Helper()
	return u.Expect(0, u.Binary, args...)
}

// Fail runs spraycan, requires an exit code, and returns its standard error.
func (u *User) Fail(code int, args ...string) string {
	u.T.Helper()
	return u.Expect(code, u.Binary, args...).Stderr
}

// Build writes spec as spraycan.yaml, builds it, and returns the bundle's path.
func (u *User) Build(spec string) string {
	u.T.Helper()
	u.Write("spraycan.yaml", spec)
	u.Run("build", "--key", u.Key, "-o", "bundle.tar")
	return u.Path("bundle.tar")
}
