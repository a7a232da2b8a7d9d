// Package debian gives tests the real Debian. This machine's apt fetches indexes and packages by
// name from its own mirrors, and an Archive serves that copy, on which Debian's signature holds.
package debian

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/platform/aptsources"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

// Keyring holds the keys that sign Debian's archives.
const Keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"

// maxAge is how long indexes are reused. Mirrors drop the packages that newer indexes replace.
const maxAge = 12 * time.Hour

// Archive is a copy of one release, for amd64 and arm64, as an http.Handler. It has all its suites
// under one URL, and fetches a package when it is first asked for. Processes may share its directory.
type Archive struct {
	OS     string // such as "debian-12"
	Suites []string
	URL    string // set by Serve

	apt     *Apt
	mirrors []manifests.Repo
}

// Serve opens a release for a test, and serves it on loopback until the test ends.
func Serve(t testing.TB, os string) *Archive {
	t.Helper()
	need.Tool(t, "apt-get")
	a, err := Open(need.Downloads(t, os), os)
	require.NoError(t, err)
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	a.URL = server.URL
	return a
}

// Open brings the indexes of a release, such as "debian-12", into dir.
func Open(dir, release string) (*Archive, error) {
	sources, err := aptsources.Read("/")
	if err != nil {
		return nil, err
	}
	a := &Archive{OS: release, apt: &Apt{dir}, mirrors: aptsources.Debian(sources, release)}
	if len(a.mirrors) == 0 {
		return nil, errors.New("this machine's apt sources name no Debian mirror")
	}
	list := ""
	for _, mirror := range a.mirrors {
		for _, suite := range mirror.Suites {
			if !slices.Contains(a.Suites, suite) {
				a.Suites = append(a.Suites, suite)
				list += fmt.Sprintf("deb [signed-by=%s] %s %s main\n", Keyring, mirror.URL, suite)
			}
		}
	}
	return a, a.locked("apt", func() error { return a.update(list) })
}

func (a *Archive) path(name string) string { return filepath.Join(a.apt.Dir, name) }

func (a *Archive) locked(name string, do func() error) error {
	if err := os.MkdirAll(a.apt.Dir, 0o755); err != nil {
		return err
	}
	lock, err := os.Create(a.path(name + ".lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	return do()
}

func (a *Archive) update(sources string) error {
	if stamp, err := os.Stat(a.path("updated")); err == nil && time.Since(stamp.ModTime()) < maxAge {
		return nil
	}
	// The machine's way to its mirror carries over; its hooks, which change the machine, do not.
	network, err := output(exec.Command("apt-config", "dump", "Acquire::http", "Acquire::https", "Acquire::Check-Valid-Until", "Acquire::Check-Date"))
	if err != nil {
		return err
	}
	if _, err := NewApt(a.apt.Dir, "amd64", "arm64"); err != nil {
		return err
	}
	settings := network + `Acquire::GzipIndexes "true"; Acquire::IndexTargets::deb::Packages::KeepCompressedAs "xz";` + "\n"
	if err := errors.Join(a.apt.Write("etc/apt/apt.conf.d/archive", settings), a.apt.Write("etc/apt/sources.list", sources)); err != nil {
		return err
	}
	if _, err := a.apt.Get("update", "--error-on=any"); err != nil {
		return err
	}
	return os.WriteFile(a.path("updated"), []byte(time.Now().String()), 0o644)
}

// Node returns the entry of a spec's nodes for this archive served at url.
func (a *Archive) Node(url, arch string) string {
	return fmt.Sprintf("{os: %s, arch: %s, repos: [{url: %q, suites: [%s], components: [main], key: %s}]}", a.OS, arch, url, strings.Join(a.Suites, ", "), Keyring)
}

func (a *Archive) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/pool/") {
		if err := a.Fetch(r.URL.Path); err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		http.ServeFile(w, r, a.File(r.URL.Path))
		return
	}
	// apt names a list after its URL, with underscores.
	lists, _ := filepath.Glob(a.path("var/lib/apt/lists/*" + strings.ReplaceAll(r.URL.Path, "/", "_")))
	if len(lists) == 0 {
		http.NotFound(w, r)
		return
	}
	http.ServeFile(w, r, lists[0])
}

// File returns where Fetch keeps the package of a URL or path.
func (a *Archive) File(url string) string {
	return a.path("pool/" + strings.ReplaceAll(filepath.Base(url), "%2B", "+"))
}

var epoch = regexp.MustCompile(`_\d+%3a`)

// Fetch downloads the packages at these URLs or paths that the copy lacks. One call for many is
// much faster than a request for each.
func (a *Archive) Fetch(urls ...string) error {
	return a.locked("apt", func() error {
		var wanted []string
		for _, url := range urls {
			file := filepath.Base(a.File(url))
			if _, err := os.Stat(a.File(url)); err == nil {
				continue
			}
			parts := strings.Split(strings.TrimSuffix(file, ".deb"), "_")
			if len(parts) != 3 {
				return fmt.Errorf("%s is not named as a package", file)
			}
			// A file's name leaves out the epoch.
			wanted = append(wanted, fmt.Sprintf("%s:%s=*%s", parts[0], strings.Replace(parts[2], "all", "amd64", 1), parts[1]))
		}
		if len(wanted) == 0 {
			return nil
		}
		return a.download(slices.Compact(slices.Sorted(slices.Values(wanted))))
	})
}

func (a *Archive) download(packages []string) error {
	if _, err := a.apt.Get(append([]string{"download"}, packages...)...); err != nil {
		return err
	}
	files, err := filepath.Glob(a.path("*.deb"))
	problems := []error{err, os.MkdirAll(a.path("pool"), 0o755)}
	for _, file := range files {
		problems = append(problems, os.Rename(file, a.path("pool/"+epoch.ReplaceAllString(filepath.Base(file), "_"))))
	}
	return errors.Join(problems...)
}

// quickDpkg spares a root the syncs, and the files that only people read.
const quickDpkg = `force-unsafe-io
path-exclude=/usr/share/doc/*
path-exclude=/usr/share/locale/*
path-exclude=/usr/share/man/*
`

// Minbase returns a root file system made by debootstrap, which needs root. It lacks the security
// updates, as a node fresh from its media does. It is kept for later runs, so change only a copy.
func (a *Archive) Minbase() (string, error) {
	root, suite := a.path("minbase"), platform.Lookup(a.OS).Release().Codename
	return root, a.locked("minbase", func() error {
		if _, err := os.Stat(root); err == nil {
			return nil
		}
		i := slices.IndexFunc(a.mirrors, func(mirror manifests.Repo) bool { return slices.Contains(mirror.Suites, suite) })
		if i < 0 {
			return fmt.Errorf("this machine's apt sources name no mirror of %s", suite)
		}
		partial := root + ".partial"
		settings := partial + "/etc/dpkg/dpkg.cfg.d"
		if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(settings, 0o755), os.WriteFile(settings+"/quick", []byte(quickDpkg), 0o644)); err != nil {
			return err
		}
		for _, command := range [][]string{
			// In its own mount namespace, a killed debootstrap leaves nothing mounted.
			{"unshare", "--mount", "debootstrap", "--variant=minbase", "--keyring=" + Keyring, suite, partial, a.mirrors[i].URL},
			{"chroot", partial, "apt-get", "clean"},
		} {
			if _, err := output(exec.Command(command[0], command[1:]...)); err != nil {
				return err
			}
		}
		return os.Rename(partial, root)
	})
}
