// Package containers adapts an inventory to nodes that are containers, each in its own user namespace,
// so that an unchanged kubespray runs to its end on them and downloads all that it would on real ones.
package containers

import (
	_ "embed"
	"net/netip"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

//go:embed containers.yml
var containerTable []byte

// Sandbox describes where the containers run.
type Sandbox struct {
	// OpenFiles is the hard limit of a container's processes.
	OpenFiles int64
	// Kernel is the host's release, as uname prints it.
	Kernel     string
	NameServer netip.Addr
	// Leave names variables that keep the inventory's value.
	Leave []string
}

// Setting is a change to the inventory.
type Setting struct {
	Variables []string `json:"variables"`
	Why       string   `json:"why"`
	// NotShown is what a run with this setting says nothing about. It may be empty.
	NotShown string `json:"notShown,omitempty"`
}

// Adaptation is what a cluster needs in order to run in containers.
type Adaptation struct {
	Settings []Setting

	cluster *kubespray.Cluster
	sandbox Sandbox
	hosts   []*host
	extra   *jinja.Dict
	// bridged is set where a bridge takes the place of the network plugin.
	bridged bool
}

// host is one host with the variables that it is given.
type host struct {
	name  string
	scope *ansible.Scope
	// facts are the variable "sandbox" of the tables.
	facts *jinja.Dict
	vars  *jinja.Dict
	files []File
	pods  netip.Prefix
}

// Adapt returns the changes for some hosts of a cluster. A tree that installs no cluster needs none.
func Adapt(cluster *kubespray.Cluster, hosts []string, sandbox Sandbox) (*Adaptation, error) {
	a := &Adaptation{cluster: cluster, sandbox: sandbox, extra: jinja.NewDict()}
	plugin, err := networkPlugin(cluster)
	if err != nil {
		return nil, err
	}
	a.bridged = cluster.InstallsCluster() && plugin != runningPlugin
	for _, name := range hosts {
		facts := jinja.NewDict("open_files", sandbox.OpenFiles, "resolv_conf", resolvConf, "bridged", a.bridged)
		vars := ansible.Facts(map[string]jinja.Value{"sandbox": facts})
		scope := cluster.Targets(name)[0].With(nil, []ansible.Vars{vars})
		a.hosts = append(a.hosts, &host{name: name, scope: scope, facts: facts, vars: jinja.NewDict()})
	}
	if !cluster.InstallsCluster() {
		return a, nil
	}
	if err := a.apply(containerTable); err != nil {
		return nil, err
	}
	return a, a.addFiles()
}

func (a *Adaptation) host(name string) *host {
	for _, h := range a.hosts {
		if h.name == name {
			return h
		}
	}
	return &host{}
}

// HostVars returns a host's file for the host_vars of the last inventory.
func (a *Adaptation) HostVars(host string) ([]byte, error) { return ansible.Marshal(a.host(host).vars) }

// ExtraVars returns the file for -e, with those settings that would lose in host_vars.
func (a *Adaptation) ExtraVars() ([]byte, error) { return ansible.Marshal(a.extra) }

// Files returns what a host needs before it boots.
func (a *Adaptation) Files(host string) []File { return a.host(host).files }

// PodRange returns the addresses of a host's bridge, which the other hosts need a route to.
// It is not valid where the network plugin runs.
func (a *Adaptation) PodRange(host string) netip.Prefix { return a.host(host).pods }
