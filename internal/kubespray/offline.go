package kubespray

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// offlineVariables name the servers inside an air gap, in kubespray's offline.yml and in kubespray-offline's.
func offlineVariables() []string {
	return []string{"registry_host", "http_server", "files_repo", "yum_repo", "debian_repo", "ubuntu_repo"}
}

var (
	offlineFile = regexp.MustCompile(`^offline\.ya?ml$`)
	// upstreamHost matches the hosts of kubespray's own downloads, which offline.yml may repeat.
	upstreamHost = regexp.MustCompile(`(^|\.)((docker|quay|k8s|gcr|ghcr|github)\.io|helm\.sh|` +
		`(github|githubusercontent|googleapis|docker|microsoft|nvidia)\.com)$`)
	// hostLike tells a host from the first part of a name on Docker Hub.
	hostLike = regexp.MustCompile(`^[^:]*\.[^:]*$|:\d+$`)
)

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

// Gap is for a need that would be fetched from the server.
func (s OfflineServer) Gap(need manifests.Need, policy manifests.Policy) gap.Gap {
	id := "offline-inventory:" + s.Host
	if policy.IsReplaced(need.Reference().Location) {
		return gap.Gap{
			ID: id,
			What: fmt.Sprintf("%s %s is on a mirror that the spec replaces, and kubespray has no name of its own "+
				"for it (%s)", need.Kind, secret.Redact(need.Ref), need.Why),
			Fix: "say under upstreams where this machine gets it, or list it under external to leave it there",
		}
	}
	return gap.Gap{
		ID: id,
		What: fmt.Sprintf("the inventory points kubespray at %s, as offline.yml does for a mirror inside the air gap, "+
			"and the build would download from there (%s)", s.Host, strings.Join(s.Variables, ", ")),
		Fix: fmt.Sprintf("add `replaces: [%q]` to the spec, so that the site takes its place; to keep using it "+
			"inside the gap, list it under external; if this machine is to download from it, under upstreams", s.Host),
	}
}

// OfflineServers returns those of all hosts and those that the spec replaces, in the order of their names.
func (c *Cluster) OfflineServers() []OfflineServer {
	found := offlineServers{}
	for _, mirror := range c.replaces {
		found[hostOf(mirror)] = nil
	}
	var names []string
	for name := range c.tree.defaults {
		if locationVariable.MatchString(name) {
			names = append(names, name)
		}
	}
	_, _ = Each(c, func(t *Target) (struct{}, error) { // That never fails.
		found.add(t.Scope, names)
		return struct{}{}, nil
	})
	return found.list()
}

// FindOfflineServers is [Cluster.OfflineServers] for an inventory alone. It reads no vault.
func FindOfflineServers(inventory string) ([]OfflineServer, error) {
	inv, err := ansible.LoadInventory(nil, inventory)
	if err != nil {
		return nil, err
	}
	// The playbooks derive this group, whose variables may be the offline settings.
	groups := modernGroups()
	if hosts := slices.Concat(inv.Members(groups.controlPlane), inv.Members(groups.node)); len(hosts) > 0 {
		inv.Add(groups.cluster, hosts...)
	} else if len(inv.Members("all")) == 0 {
		inv.Add(groups.cluster, "control-plane")
	}
	play, err := ansible.NewPlay(inv, "all", ansible.Dir{}, nil)
	if err != nil {
		return nil, err
	}
	found := offlineServers{}
	seen := map[*ansible.Variable]bool{}
	for _, host := range play.Hosts {
		var names []string
		for name, v := range play.Stated(host) {
			if !seen[v] && locationVariable.MatchString(name) {
				seen[v] = true
				names = append(names, name)
			}
		}
		found.add(play.Scope(host, ansible.Context{}), names)
	}
	return found.list(), nil
}

// offlineServers has, for each host, the variables that point there.
type offlineServers map[string][]string

// add notes the servers that one host's variables name, and those of some location variables that point there.
// In offline.yml, a location variable may also spell a server out.
func (found offlineServers) add(scope *ansible.Scope, locations []string) {
	for _, name := range offlineVariables() {
		if host := hostOf(locationOf(scope, name)); host != "" && !slices.Contains(found[host], name) {
			found[host] = append(found[host], name)
		}
	}
	for _, name := range locations {
		host := hostOf(locationOf(scope, name))
		_, isKnown := found[host]
		isSpelledOut := hostLike.MatchString(host) && !upstreamHost.MatchString(host) &&
			offlineFile.MatchString(filepath.Base(scope.Definition(name).File))
		if isKnown || isSpelledOut {
			found[host] = append(found[host], name)
		}
	}
}

func (found offlineServers) list() (servers []OfflineServer) {
	for _, host := range slices.Sorted(maps.Keys(found)) {
		servers = append(servers, OfflineServer{Host: host, Variables: sorted.Set(found[host])})
	}
	return servers
}

func hostOf(location string) string {
	host, _, _ := strings.Cut(location, "/")
	return host
}
