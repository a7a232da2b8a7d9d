package debian

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// imageHost is the mirror that Image's apt names. It does not exist, so the image is the same whatever port the
// Archive has.
const imageHost = "debian.test"

// Image returns the path of a tar of Minbase, with the oddities of Debian's container image. Its apt works
// only with the served Archive as its http_proxy.
func (a *Archive) Image() (string, error) {
	minbase, err := a.Minbase()
	if err != nil {
		return "", err
	}
	image := a.path("image.tar")
	return image, a.locked("minbase", func() error {
		if _, err := os.Stat(image); err == nil {
			return nil
		}
		changes, err := os.MkdirTemp("", "image")
		if err != nil {
			return err
		}
		defer os.RemoveAll(changes)
		args := []string{"--create", "--file", image + ".partial", "--exclude=./var/lib/apt/lists/*_*",
			"--exclude=./etc/apt/sources.list", "--directory", minbase, ".", "--directory", changes}
		for name, content := range a.imageFiles() {
			path := filepath.Join(changes, name)
			err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755))
			if err != nil {
				return err
			}
			args = append(args, name)
		}
		if _, err := output(exec.Command("tar", args...)); err != nil {
			return err
		}
		return os.Rename(image+".partial", image)
	})
}

func (a *Archive) imageFiles() map[string]string {
	const anyDate = `Acquire::Check-Valid-Until "false"; Acquire::Check-Date "false";` + "\n"
	return map[string]string{
		".dockerenv":                             "",
		"usr/sbin/policy-rc.d":                   "#!/bin/sh\nexit 101\n",
		"etc/apt/apt.conf.d/docker-clean":        `Dir::Cache::pkgcache ""; Dir::Cache::srcpkgcache "";` + "\n",
		"etc/apt/apt.conf.d/copy":                anyDate,
		"etc/dpkg/dpkg.cfg.d/docker-apt-speedup": "force-unsafe-io\n",
		"etc/apt/sources.list.d/debian.list":     fmt.Sprintf("deb http://%s %s main\n", imageHost, a.Suites[0]),
	}
}
