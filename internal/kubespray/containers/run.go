package containers

import (
	"path"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// ComesAfterDownloads reports whether a role runs only once the runtime, packages, files and images are in place.
func ComesAfterDownloads(role string) bool {
	return slices.Contains([]string{"etcd", "kubernetes/node"}, role)
}

// Crictl returns where kubespray installs crictl on a host.
func (a *Adaptation) Crictl(host string) (string, error) {
	dir, err := evaluate(a.host(host).scope, "bin_dir | default('/usr/local/bin')")
	return path.Join(jinja.Str(dir), "crictl"), err
}
