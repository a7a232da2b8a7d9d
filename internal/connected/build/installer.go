package build

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/versions"
)

const mainPackage = "github.com/spraycan/spraycan/cmd/spraycan"

// findInstaller returns the path of a spraycan binary that runs on the site: the target's, or the default one.
func findInstaller(proj *project.Project, target Target) (_ string, err error) {
	path := target.Installer
	arch := proj.Spec.Site.Arch
	if path == "" {
		path, err = defaultInstaller(arch)
		if err != nil {
			return "", err
		}
	}
	if err := checkInstaller(path, arch); err != nil {
		return "", fault.Usage.Errorf("%s cannot be the installer of a linux/%s site: %w", path, arch, err)
	}
	if target.Since != "" && !target.NoPatch {
		if err := checkReadsPatches(path); err != nil {
			return "", err
		}
	}
	return path, checkLibc(proj, path)
}

// checkReadsPatches refuses an older spraycan, which could neither install nor serve the delta.
func checkReadsPatches(path string) error {
	self, _ := os.Executable()
	if path == self || bundle.ReadsPatches(path) {
		return nil
	}
	return fault.Usage.Errorf("the installer %s is too old to read this spraycan's patches; "+
		"use one of %s, or pass --no-patch", path, versions.Spraycan)
}

// defaultInstaller returns this binary if it runs on the site, and else spraycan-linux-ARCH beside it.
func defaultInstaller(arch string) (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	if runtime.GOOS != "linux" || runtime.GOARCH != arch {
		path = filepath.Join(filepath.Dir(path), "spraycan-linux-"+arch)
	}
	if _, err := os.Stat(path); err != nil {
		return "", fault.Usage.Errorf("the site is linux/%s, which this spraycan cannot run on; "+
			"build one that can with `make installers`, and put it at %s or name it with --installer", arch, path)
	}
	return path, nil
}

func checkInstaller(path, arch string) error {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return err
	}
	if info.Path != mainPackage {
		return fmt.Errorf("it is %s, not spraycan", info.Path)
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["GOOS"] != "linux" || settings["GOARCH"] != arch {
		return fmt.Errorf("it was built for %s/%s", settings["GOOS"], settings["GOARCH"])
	}
	return nil
}
