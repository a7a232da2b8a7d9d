package pyindex

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

// Wheel makes an installable wheel, such as "a-1.0-py3-none-any.whl", with Requires-Dist lines.
// It holds a module, and a program of the same name that prints the wheel's file name.
func Wheel(filename string, requires ...string) File {
	parts := strings.Split(strings.TrimSuffix(filename, ".whl"), "-")
	name, version := parts[0], parts[1]
	info := name + "-" + version + ".dist-info/"
	metadata := fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", name, version)
	for _, requirement := range requires {
		metadata += "Requires-Dist: " + requirement + "\n"
	}
	var content bytes.Buffer
	var record string
	archive := zip.NewWriter(&content)
	add := func(path, text string) {
		w, _ := archive.Create(path) // a buffer takes any write
		_, _ = w.Write([]byte(text))
		record += path + ",,\n"
	}
	add(name+".py", fmt.Sprintf("def main():\n    print(%q)\n", filename))
	add(info+"METADATA", metadata)
	add(info+"WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: "+strings.Join(parts[len(parts)-3:], "-")+"\n")
	add(info+"entry_points.txt", fmt.Sprintf("[console_scripts]\n%s = %[1]s:main\n", name))
	add(info+"RECORD", record+info+"RECORD,,\n")
	_ = archive.Close()
	return File{Name: filename, Content: content.Bytes()}
}

// AddReal publishes RealWheels.
func (x *Index) AddReal(requirements []byte, python, arch string) {
	x.t.Helper()
	x.Add(x.RealWheels(requirements, python, arch)...)
}

// RealWheels returns the wheels of a requirements file, and pip's, for a Python such as "3.12" on
// "amd64" or "arm64". The machine's own pip fetches them by name, once.
func (x *Index) RealWheels(requirements []byte, python, arch string) (wheels []File) {
	x.t.Helper()
	pip := need.Tool(x.t, "pip")
	requirements = slices.Concat(requirements, []byte("\npip\n"))
	machine := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[arch]
	kept := x.keep(fmt.Sprintf("wheels-%s-%s-%.6x", python, arch, sha256.Sum256(requirements)), func(dir string) {
		list := filepath.Join(dir, "requirements.txt")
		require.NoError(x.t, os.WriteFile(list, requirements, 0o644))
		args := []string{"download", "--quiet", "--only-binary=:all:", "--python-version", python, "--dest", dir, "--requirement", list}
		for _, platform := range []string{"manylinux_2_28_", "manylinux_2_17_", "manylinux2014_"} {
			args = append(args, "--platform", platform+machine)
		}
		out, err := exec.Command(pip, args...).CombinedOutput()
		require.NoError(x.t, err, "%s", out)
	})
	paths, err := filepath.Glob(filepath.Join(kept, "*.whl"))
	require.NoError(x.t, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(x.t, err)
		wheels = append(wheels, File{Name: filepath.Base(path), Content: content})
	}
	return wheels
}

// keep returns a directory that is filled once, and stays between runs.
func (x *Index) keep(name string, fill func(dir string)) string {
	x.t.Helper()
	downloads := need.Downloads(x.t, "python")
	dir := filepath.Join(downloads, name)
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	staged, err := os.MkdirTemp(downloads, ".incoming-")
	require.NoError(x.t, err)
	defer os.RemoveAll(staged)
	fill(staged)
	if err := os.Rename(staged, dir); !errors.Is(err, fs.ErrExist) {
		require.NoError(x.t, err)
	}
	return dir
}
