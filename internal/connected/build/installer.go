package build

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spraycan/spraycan/internal/fault"
)

const mainPackage = "github.com/spraycan/spraycan/cmd/spraycan"

// findInstaller returns the path of a spraycan binary that runs on the site.
func (b builder) findInstaller(path string) (string, error) {
	arch := b.Spec.Site.Arch
	if path == "" {
		self, err := os.Executable()
		if err != nil {
			return "", err
		}
		if path = self; runtime.GOOS != "linux" || runtime.GOARCH != arch {
			path = filepath.Join(filepath.Dir(self), "spraycan-linux-"+arch)
		}
		if _, err := os.Stat(path); err != nil {
			return "", fault.Usage.Errorf("the site is linux/%s, which this spraycan cannot run on; build one that can with `make installers`, and put it at %s or name it with --installer", arch, path)
		}
	}
	if err := checkInstaller(path, arch); err != nil {
		return "", fault.Usage.Errorf("%s cannot be the installer of a linux/%s site: %w", path, arch, err)
	}
	return path, b.checkLibc(path)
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
