package builder

import (
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
)

const mainPackage = "github.com/spraycan/spraycan/cmd/spraycan"

// findInstaller returns the path of a spraycan binary that runs on the site.
func (b *Builder) findInstaller(path string) (string, error) {
	arch := b.spec.Site.Arch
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
	dynamic, err := checkInstaller(path, arch)
	if err != nil {
		return "", fault.Usage.Errorf("%s cannot be the installer of a linux/%s site: %w", path, arch, err)
	}
	if dynamic {
		b.log.Warnf("%s is linked to this machine's C library, and may not start on an older system; `make build` gives a static one", path)
	}
	return path, nil
}

func checkInstaller(path, arch string) (dynamic bool, err error) {
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return false, err
	}
	if info.Path != mainPackage {
		return false, fmt.Errorf("it is %s, not spraycan", info.Path)
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if settings["GOOS"] != "linux" || settings["GOARCH"] != arch {
		return false, fmt.Errorf("it was built for %s/%s", settings["GOOS"], settings["GOARCH"])
	}
	binary, err := elf.Open(path)
	if err != nil {
		return false, err
	}
	defer binary.Close()
	return slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), nil
}
