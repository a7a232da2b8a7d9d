package kubespray

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/sorted"
)

// offlineVariables name the servers inside an air gap, in kubespray's offline.yml and in kubespray-offline's.
func offlineVariables() []string {
	return []string{"registry_host", "http_server", "files_repo", "yum_repo", "debian_repo", "ubuntu_repo"}
}

// OfflineServer is a mirror inside an air gap, at which a filled-in offline.yml points kubespray.
type OfflineServer struct {
	// Host has the port, if one is written.
	Host string
	// Variables are the user's own that point there.
	Variables []string
}

// Serves reports whether a URL or an image is on the server.
func (s OfflineServer) Serves(name string) bool {
	return layout.Under(strings.TrimPrefix(name, "oci://"), s.Host)
}

// Gap is for a build that would fetch from the server.
func (s OfflineServer) Gap() gap.Gap {
	return gap.Gap{
		ID: "offline-inventory:" + s.Host,
		What: fmt.Sprintf("the inventory points kubespray at %s, as offline.yml does for a mirror inside the air gap, "+
			"and the build would download from there (%s)", s.Host, strings.Join(s.Variables, ", ")),
		Fix: fmt.Sprintf("remove these variables, as spraycan points kubespray at the site itself; to keep using %s "+
			"inside the gap, list it under external; if this machine is to download from it, under upstreams", s.Host),
	}
}

// OfflineServers returns those of all hosts, in the order of their names.
func (c *Cluster) OfflineServers() []OfflineServer {
	variables := map[string][]string{}
	hosts, _ := Each(c, (*Target).offlineVariablesByHost) // That never fails.
	for _, host := range hosts {
		for server, names := range host.Value {
			variables[server] = append(variables[server], names...)
		}
	}
	var servers []OfflineServer
	for _, server := range slices.Sorted(maps.Keys(variables)) {
		servers = append(servers, OfflineServer{Host: server, Variables: sorted.Set(variables[server])})
	}
	return servers
}

func (t *Target) offlineVariablesByHost() (map[string][]string, error) {
	variables := map[string][]string{}
	for _, name := range offlineVariables() {
		if server := t.serverOf(name); server != "" {
			variables[server] = append(variables[server], name)
		}
	}
	if len(variables) == 0 {
		return variables, nil
	}
	for name := range t.cluster.tree.defaults {
		if server := t.serverOf(name); variables[server] != nil {
			variables[server] = append(variables[server], name)
		}
	}
	return variables, nil
}

// serverOf returns the host with which a variable of the user's own starts.
func (t *Target) serverOf(name string) string {
	if v := t.Definition(name); v == nil || v.Source == ansible.FromRole {
		return ""
	}
	value, err := t.Text(name)
	if err != nil { // A plan that needs it fails.
		return ""
	}
	value = secret.WithoutCredentials(strings.TrimSpace(value))
	if _, rest, hasScheme := strings.Cut(value, "://"); hasScheme {
		value = rest
	}
	server, _, _ := strings.Cut(value, "/")
	return server
}
