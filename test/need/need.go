// Package need skips a test, with the reason, on a machine that lacks what the test needs.
// With SPRAYCAN_TEST_ALL set, as in CI, it fails the test instead.
package need

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Shared returns a path in the reference data: real kubespray variables and what Ansible makes of them.
func Shared(t testing.TB, path string) string {
	t.Helper()
	return filepath.Join(Env(t, "SPRAYCAN_TEST_SHARED", "the directory of reference data"), path)
}

// Downloads permits a test to fetch real packages by name with apt or pip, and returns a directory
// that keeps them between runs.
func Downloads(t testing.TB, name string) string {
	t.Helper()
	dir := filepath.Join(Env(t, "SPRAYCAN_TEST_DOWNLOADS", "a directory for real packages"), name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

// Env returns an environment variable, which should hold what.
func Env(t testing.TB, name, what string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Lack(t, name+" set to "+what)
	}
	return value
}

// Tool returns the path of a program.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil || isEmptyShim(path) {
		Lack(t, name+" on PATH")
	}
	return path
}

// isEmptyShim holds for a version manager's shim with nothing behind it, which exits as a shell
// does for a command that it cannot run. Other failures may be a program's that has no --version.
func isEmptyShim(path string) bool {
	if filepath.Base(filepath.Dir(path)) != "shims" {
		return false
	}
	exit, failed := errors.AsType[*exec.ExitError](exec.Command(path, "--version").Run())
	return failed && exit.ExitCode() >= 126
}

// Root permits a test to make namespaces and chroots. Being root is not enough, as root in a
// container often cannot, so the user has to ask for these tests too.
func Root(t testing.TB) {
	t.Helper()
	Env(t, "SPRAYCAN_TEST_ROOT", "1, to let tests make namespaces and chroots")
	if os.Geteuid() != 0 {
		Lack(t, "root")
	}
}

// Lack ends a test that has found something missing.
func Lack(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("SPRAYCAN_TEST_ALL") != "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}
