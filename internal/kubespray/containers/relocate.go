package containers

import (
	_ "embed"
	"net/netip"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

//go:embed network.yml
var networkTable []byte

// Location is where the hosts are in the sandbox, and how Ansible logs in to them.
type Location struct {
	Addresses map[string]netip.Addr
	// Spare is an address that no machine has.
	Spare         netip.Addr
	ProxyURL      string
	User, KeyFile string
}

// Relocate turns all that names the inventory's own network to the sandbox's.
// The first host of the adaptation has to be a control plane host.
func (a *Adaptation) Relocate(to Location) error {
	var addresses []string
	for _, h := range a.hosts {
		addresses = append(addresses, to.Addresses[h.name].String())
	}
	for i, h := range a.hosts {
		h.facts.Set("address", addresses[i])
		h.facts.Set("addresses", jinja.Strings(addresses))
		h.facts.Set("control_plane", addresses[0])
		h.facts.Set("spare_address", to.Spare.String())
		h.facts.Set("name_server", a.sandbox.NameServer.String())
		h.facts.Set("proxy", to.ProxyURL)
		h.facts.Set("user", to.User)
		h.facts.Set("key_file", to.KeyFile)
	}
	return a.apply(networkTable)
}
