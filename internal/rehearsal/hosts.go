package rehearsal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// selection is the hosts to boot. The first is a control plane host.
type selection struct {
	hosts []Host
	// leftOut describes the hosts and systems for which none of them stands.
	leftOut []string
}

// selectHosts takes the named hosts, or else one for each system of each kind, and completes them to a cluster.
func selectHosts(cluster *kubespray.Cluster, named []string, arch string) (*selection, error) {
	kinds, err := cluster.HostKinds()
	if err != nil {
		return nil, err
	}
	var candidates, names []string
	for _, kind := range kinds {
		count := min(len(systemsOf(kind, arch)), len(kind.Hosts))
		if count > 0 {
			candidates = append(candidates, kind.Hosts...)
			names = append(names, kind.Hosts[:count]...)
		}
	}
	for _, name := range named {
		if !slices.Contains(candidates, name) {
			return nil, fault.Usage.Errorf("%s is no %s host of the cluster, so this host cannot boot it; "+
				"leave it out of --hosts", name, arch)
		}
	}
	if len(named) > 0 {
		names = named
	}
	s := &selection{}
	s.add(kinds, cluster.Complete(names, candidates), arch)
	controlPlane := kinds[0].Roles[0]
	first := slices.IndexFunc(s.hosts, func(h Host) bool { return slices.Contains(h.Roles, controlPlane) })
	if first < 0 {
		return nil, fault.Usage.Errorf("this host is %s, and no control plane host is; rehearse on a host that is %s",
			arch, kinds[0].Nodes[0].Arch)
	}
	s.hosts = slices.Concat(s.hosts[first:first+1], s.hosts[:first], s.hosts[first+1:])
	s.noteOtherHosts(cluster)
	return s, nil
}

// systemsOf returns the systems of an architecture that a kind of host may run.
func systemsOf(kind kubespray.HostKind, arch string) (systems []string) {
	for _, node := range kind.Nodes {
		if node.Arch == arch && !slices.Contains(systems, node.OS) {
			systems = append(systems, node.OS)
		}
	}
	return systems
}

// add gives each of the hosts a system, so that a kind has as many as it can, and else the cluster.
func (s *selection) add(kinds []kubespray.HostKind, names []string, arch string) {
	inCluster := map[string]int{}
	for _, kind := range kinds {
		inKind := map[string]int{}
		for _, name := range kind.Hosts {
			if !slices.Contains(names, name) {
				continue
			}
			system := slices.MinFunc(systemsOf(kind, arch), func(a, b string) int {
				return cmp.Or(inKind[a]-inKind[b], inCluster[a]-inCluster[b])
			})
			inKind[system]++
			inCluster[system]++
			s.hosts = append(s.hosts, Host{Name: name, OS: system, Roles: kind.Roles, OfKind: len(kind.Hosts)})
		}
		for _, node := range kind.Nodes {
			if node.Arch != arch || inKind[node.OS] == 0 {
				s.leftOut = append(s.leftOut, describeLeftOut(kind.Hosts, node, arch))
			}
		}
	}
}

func describeLeftOut(hosts []string, node manifests.Node, arch string) string {
	what := fmt.Sprintf("%s as %s", abridge(hosts), strings.TrimPrefix(node.Platform(), "/"))
	if node.Arch != arch {
		return what + ", since this host is " + arch
	}
	return what
}

func (s *selection) noteOtherHosts(cluster *kubespray.Cluster) {
	deployed := map[string]bool{"localhost": true, "bastion": true}
	for _, h := range cluster.Hosts() {
		deployed[h.Name] = true
	}
	others := slices.DeleteFunc(slices.Clone(cluster.AllHosts()), func(name string) bool { return deployed[name] })
	if len(others) > 0 {
		s.leftOut = append(s.leftOut, abridge(others)+", which kubespray does not deploy to")
	}
}

func abridge(hosts []string) string {
	if len(hosts) == 1 {
		return hosts[0]
	}
	return fmt.Sprintf("%s and %d more", hosts[0], len(hosts)-1)
}

func (s *selection) names() (names []string) {
	for _, h := range s.hosts {
		names = append(names, h.Name)
	}
	return names
}

// matchHosts returns the hosts that Ansible's patterns select.
func matchHosts(inventory *ansible.Inventory, patterns []string) ([]string, error) {
	var names []string
	for _, pattern := range patterns {
		matched, err := inventory.Match(pattern)
		if err != nil {
			return nil, fault.Usage.Errorf("--hosts: %w", err)
		}
		if len(matched) == 0 {
			return nil, fault.Usage.Errorf("--hosts %s matches no host of the inventory", pattern)
		}
		names = append(names, matched...)
	}
	return sorted.Set(names), nil
}
