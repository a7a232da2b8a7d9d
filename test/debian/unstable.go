package debian

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spraycan/spraycan/internal/platform/aptsources"
	"github.com/spraycan/spraycan/manifests"
)

// DownloadUnstable gets amd64 packages of Debian sid from this machine's mirror, and returns their
// files, which are in dir.
func DownloadUnstable(dir string, packages ...string) ([]string, error) {
	sources, err := aptsources.Read("/")
	if err != nil {
		return nil, err
	}
	mirrors := aptsources.Debian(sources, "debian-13")
	i := slices.IndexFunc(mirrors, func(mirror manifests.Repo) bool { return slices.Contains(mirror.Suites, "trixie") })
	if i < 0 {
		return nil, errors.New("this machine's apt sources name no Debian mirror")
	}
	a := &Archive{apt: &Apt{dir}}
	list := fmt.Sprintf("deb [arch=amd64 signed-by=%s] %s sid main\n", Keyring, mirrors[i].URL)
	if err := a.update(list); err != nil {
		return nil, err
	}
	if _, err := a.apt.Get(append([]string{"download"}, packages...)...); err != nil {
		return nil, err
	}
	return filepath.Glob(a.path("*.deb"))
}
