package movein

import (
	"maps"
	"regexp"
	"slices"
)

// KubeconfigPlaybook reads two files of each control plane host, which answers with a [ControlPlane].
const KubeconfigPlaybook = "kubeconfig.yml"

// ControlPlane is what kubeadm has left on a host. Both are empty on one that is in no cluster.
type ControlPlane struct {
	Kubeconfig []byte
	// Manifest is the API server's static pod.
	Manifest []byte
}

var (
	advertised = regexp.MustCompile(`advertise-address\.endpoint: ['"]?([\w.:\[\]]+)`)
	serverLine = regexp.MustCompile(`(?m)^( *server: ).*$`)
)

// Kubeconfig returns the first host's that has one. It gets the address of that host's API server,
// because the file's own is loopback, or a name that only the nodes know.
func Kubeconfig(hosts map[string]ControlPlane) (host string, kubeconfig []byte) {
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		address := advertised.FindSubmatch(hosts[name].Manifest)
		if address != nil && len(hosts[name].Kubeconfig) > 0 {
			return name, serverLine.ReplaceAll(hosts[name].Kubeconfig, []byte("${1}https://"+string(address[1])))
		}
	}
	return "", nil
}
