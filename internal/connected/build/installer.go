package build

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/fault"
)

const mainPackage = "github.com/spraycan/spraycan/cmd/spraycan"

// findInstaller returns the path of a spraycan binary that runs on the site: path, or else the default one.
func findInstaller(proj *project.Project, path string) (_ string, err error) {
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
	return path, checkLibc(proj, path)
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
