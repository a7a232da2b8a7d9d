package controller

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

// virtualenvLayout goes up when the same wheels give another virtualenv, so that sites make theirs again.
const virtualenvLayout = 3

// virtualenv returns the directory of the virtualenv with the bundle's wheels.
func (c *toolCache) virtualenv(ctx context.Context) (dir string, err error) {
	lock := c.manifest.Lock
	if lock.Site.Arch != runtime.GOARCH || runtime.GOOS != "linux" {
		return "", fault.Missing.Errorf("bundle %s has Ansible for linux/%s, but this machine is %s/%s; "+
			"build it with `site: {arch: %[4]s}` and use it on Linux",
			c.manifest.ID(), lock.Site.Arch, runtime.GOOS, runtime.GOARCH)
	}
	version, isSystem := strings.CutPrefix(lock.Python, "system-")
	var python string
	if !isSystem {
		python, err = c.portablePython(ctx)
		if err != nil {
			return "", err
		}
	}
	wheels := c.below(layout.PyPIWheelsDir+"/", ".whl")
	// A virtualenv holds its own path, so a site that has moved needs a new one.
	inputs := fmt.Sprint(c.dir, version, python, wheels, virtualenvLayout, speedupsText())
	fill := func(dir string) (err error) {
		if isSystem {
			python, err = systemPython(ctx, version)
			if err != nil {
				return err
			}
		}
		c.log.Printf("installing %d wheels on Python %s; this happens once", len(wheels), version)
		// Debian keeps ensurepip in a package of its own, so pip comes from the bundle.
		if _, err := runPython(ctx, python, "-m", "venv", "--without-pip", dir); err != nil {
			return err
		}
		if err := dropVersionedPython(filepath.Join(dir, "bin"), python, version); err != nil {
			return err
		}
		if err := c.installWheels(ctx, dir, wheels); err != nil {
			return err
		}
		return addSpeedups(filepath.Join(dir, "lib", "python"+version, "site-packages"))
	}
	return c.ensure(ctx, piece{kind: "virtualenv", inputs: inputs, marker: "bin/python", fill: fill})
}

// dropVersionedPython leaves a virtualenv only the names python and python3. A node with a local connection
// inherits PATH, where Ansible would take a python3.12 before /usr/bin/python3, and so run the node's
// modules without its CAs and its package manager's bindings.
func dropVersionedPython(bin, python, version string) error {
	for _, name := range []string{"python", "python3", "python" + version} {
		if err := os.RemoveAll(filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	// Any of the three may have been the link that the others led to.
	return errors.Join(
		os.Symlink(python, filepath.Join(bin, "python")),
		os.Symlink("python", filepath.Join(bin, "python3")))
}

func (c *toolCache) portablePython(ctx context.Context) (string, error) {
	const program = "python/bin/python3"
	for _, artifact := range c.manifest.Lock.Find(manifests.KindPython) {
		if artifact.Name == "cpython" && strings.HasSuffix(artifact.Ref, ".tar.gz") {
			fill := func(dir string) error { return c.extract("Python "+artifact.Version, artifact.Blob, dir) }
			dir, err := c.ensure(ctx, piece{kind: "python", inputs: artifact.Digest, marker: program, fill: fill})
			return filepath.Join(dir, program), err
		}
	}
	return "", fault.Missing.Errorf("bundle %s lacks its Python %s; build it again without excluding that",
		c.manifest.ID(), c.manifest.Lock.Python)
}

// systemPython finds the machine's own Python of a minor version.
func systemPython(ctx context.Context, want string) (string, error) {
	const ask = `import sys; print("%d.%d" % sys.version_info[:2], sys.executable)`
	var others []string
	for _, name := range []string{"python" + want, "python3"} {
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			if !filepath.IsAbs(dir) {
				continue
			}
			answer, err := runPython(ctx, filepath.Join(dir, name), "-c", ask)
			version, path, ok := strings.Cut(answer, " ")
			if err != nil || !ok {
				continue
			}
			// The link may be in some virtualenv of the user's, which can go away.
			path, err = filepath.EvalSymlinks(path)
			if version == want {
				return path, err
			}
			if other := version + " at " + path; !slices.Contains(others, other) {
				others = append(others, other)
			}
		}
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if len(others) == 0 {
		others = []string{"none"}
	}
	return "", fault.Missing.Errorf("it needs this machine's own Python %s, and PATH has %s; "+
		"install python%[1]s, or build the bundle without controller.python so that it brings one",
		want, strings.Join(others, " and "))
}

func (c *toolCache) installWheels(ctx context.Context, virtualenv string, wheels map[string]manifests.Blob) error {
	// pip goes by the names of wheels, which the store does not keep.
	named := filepath.Join(virtualenv, "wheels")
	if err := os.Mkdir(named, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(named)
	var pip string
	var pins []string
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(wheels)) {
		path := filepath.Join(named, filepath.Base(name)+".whl")
		blob, err := filepath.Abs(c.blobs.Path(wheels[name].Digest))
		verifyErr := c.read(name+".whl", wheels[name], func(io.Reader) error { return nil })
		problems = append(problems, err, verifyErr, os.Symlink(blob, path))
		project, rest, _ := strings.Cut(name, "-")
		version, _, _ := strings.Cut(rest, "-")
		pins = append(pins, project+"=="+version)
		if project == "pip" {
			pip = filepath.Join(path, "pip")
		}
	}
	if pip == "" {
		err := fault.Missing.Errorf("it has no wheel of pip; build it again without excluding that")
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	// Compiling all of Ansible's collections would take longer than the rest, for little that runs.
	install := []string{pip, "install", "--quiet", "--no-deps", "--no-compile", "--no-cache-dir"}
	install = append(install, "--disable-pip-version-check")
	// By name, as `pip freeze` would otherwise give paths that are gone.
	install = append(install, "--no-index", "--find-links", named, "--")
	_, err := runPython(ctx, filepath.Join(virtualenv, "bin", "python"), append(install, pins...)...)
	return err
}

// runPython runs an interpreter out of the reach of the user's settings for Python and pip.
func runPython(ctx context.Context, python string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, python, append([]string{"-I"}, args...)...)
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "PIP_") })
	command.Env = append(command.Env, "PIP_CONFIG_FILE="+os.DevNull)
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %s", python, err, strings.TrimSpace(string(exit.Stderr)))
	} else if errors.Is(err, os.ErrPermission) {
		err = fmt.Errorf("%w; if that file system is mounted noexec, choose another --site", err)
	}
	return strings.TrimSpace(string(out)), err
}
