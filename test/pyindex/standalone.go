package pyindex

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

// StandaloneReleases is the upstream that AddStandalone stands in for.
const StandaloneReleases = "https://github.com/astral-sh/python-build-standalone/releases/download"

// Upstreams returns the spec's upstreams that send spraycan here for a portable Python.
func (x *Index) Upstreams() map[string]string {
	return map[string]string{StandaloneReleases: x.Root + "/standalone"}
}

// Spec returns the `controller` and `upstreams` sections of a spec. More upstreams may follow it.
func (x *Index) Spec() string {
	return fmt.Sprintf("controller: {index: %q}\nupstreams:\n  %s: %s/standalone\n", x.URL, StandaloneReleases, x.Root)
}

// AddStandalone publishes an archive as patch 7 of a Python such as "3.12", in every release and
// for every platform.
func (x *Index) AddStandalone(python string, archive []byte) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.standalone[python] = archive
}

func (x *Index) serveStandalone(w http.ResponseWriter, r *http.Request) {
	var sums strings.Builder
	for python, archive := range x.standalone {
		sum := sha256.Sum256(archive)
		for _, triple := range []string{"x86_64_v3-unknown-linux-gnu", "x86_64-unknown-linux-musl", "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "aarch64-apple-darwin"} {
			stem := fmt.Sprintf("cpython-%s.7+%s-%s", python, r.PathValue("tag"), triple)
			name := stem + "-install_only_stripped.tar.gz"
			if r.PathValue("name") == name {
				_, _ = w.Write(archive)
				return
			}
			fmt.Fprintf(&sums, "%064d  %s-freethreaded-install_only_stripped.tar.gz\n%x  %s\n", 0, stem, sum, name)
		}
	}
	if r.PathValue("name") != "SHA256SUMS" {
		http.NotFound(w, r)
		return
	}
	fmt.Fprint(w, sums.String())
}

// AddRealStandalone publishes RealStandalone.
func (x *Index) AddRealStandalone() {
	x.t.Helper()
	x.AddStandalone("3.12", x.RealStandalone())
}

// RealStandalone returns the python3.12 on PATH, without ensurepip, in python-build-standalone's
// layout. It has the shared libraries that came with it, so conda's also runs in a container.
func (x *Index) RealStandalone() []byte {
	x.t.Helper()
	const ask = `import os, sys, sysconfig; print(os.path.realpath(sys.executable), sysconfig.get_path("stdlib"), sep="\n")`
	out, err := exec.Command(need.Tool(x.t, "python3.12"), "-c", ask).CombinedOutput()
	require.NoError(x.t, err, "%s", out)
	program, stdlib, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	dir := x.keep(fmt.Sprintf("portable-%.6x", sha256.Sum256(out)), func(dir string) {
		require.NoError(x.t, packPython(filepath.Join(dir, "python.tar.gz"), program, stdlib))
	})
	archive, err := os.ReadFile(filepath.Join(dir, "python.tar.gz"))
	require.NoError(x.t, err)
	return archive
}

func packPython(path, program, stdlib string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	zipped, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	out := tar.NewWriter(zipped)
	var problems []error
	link := func(name, target string) {
		problems = append(problems, out.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "python/" + name, Linkname: target}))
	}
	add := func(name, source string) {
		content, readErr := os.ReadFile(source)
		headerErr := out.WriteHeader(&tar.Header{Name: "python/" + name, Mode: 0o755, Size: int64(len(content))})
		_, err := out.Write(content)
		problems = append(problems, readErr, headerErr, err)
	}
	add("bin/python3.12", program)
	link("bin/python3", "python3.12")
	modules, _ := filepath.Glob(filepath.Join(stdlib, "lib-dynload", "*.so")) // the pattern is valid
	// Tk is large, and of no use to Ansible.
	modules = slices.DeleteFunc(modules, func(module string) bool { return strings.Contains(module, "_tkinter") })
	for _, library := range ownLibraries(filepath.Dir(stdlib), append(modules, program)) {
		add("lib/"+filepath.Base(library), library)
	}
	err = fs.WalkDir(os.DirFS(stdlib), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{"site-packages", "__pycache__", "test", "idlelib", "ensurepip"}, entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasSuffix(name, ".a"):
			add("lib/python3.12/"+name, filepath.Join(stdlib, name))
		}
		return nil
	})
	return errors.Join(append(problems, err, out.Close(), zipped.Close(), file.Close())...)
}

// ownLibraries returns the libraries in dir that these programs need, directly or not.
func ownLibraries(dir string, programs []string) []string {
	files := slices.Clone(programs)
	for i := 0; i < len(files); i++ {
		file, err := elf.Open(files[i])
		if err != nil {
			continue // as on macOS
		}
		names, _ := file.ImportedLibraries() // a static program has none
		file.Close()
		for _, name := range names {
			library := filepath.Join(dir, name)
			if _, err := os.Stat(library); err == nil && !slices.Contains(files, library) {
				files = append(files, library)
			}
		}
	}
	return files[len(programs):]
}
