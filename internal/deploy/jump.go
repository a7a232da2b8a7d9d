package deploy

import (
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/minor"
	"github.com/spraycan/spraycan/manifests"
)

// refuseJump stops an upgrade that would skip a minor version of kubespray or of Kubernetes. It needs
// a refreshed workspace.
func (r *run) refuseJump() error {
	if r.Action != Upgrade || r.bundle.ID() == r.env.Bundle {
		return nil
	}
	pinned, err := r.env.Site().Find(r.env.Bundle)
	if err != nil {
		return err
	}
	var jumps []string
	note := func(of, from, to string) {
		if between := minor.Between(from, to); len(between) > 0 {
			jumps = append(jumps, manifests.Jump{Of: of, From: from, To: to, Between: between}.String())
		}
	}
	note("kubespray", pinned.Lock.Kubespray, r.bundle.Lock.Kubespray)
	// The inventory has moved on by now, so only the pin tells how new the cluster can be.
	if running := pinned.Lock.KubeVersions(); len(running) > 0 {
		wanted, err := r.firstControlPlane().Text("kube_version")
		if err != nil {
			return err
		}
		note("Kubernetes", running[len(running)-1], strings.TrimPrefix(wanted, "v"))
	}
	if len(jumps) == 0 {
		return nil
	}
	return fault.Usage.Errorf("%s cannot be upgraded straight from %s to %s:\n%s\n"+
		"upgrade through the bundles between, which `spraycan refresh --steps` builds; if the cluster has already come that far, run `spraycan env update %[1]s --bundle %[3]s`",
		r.env.Name, r.env.Bundle, r.bundle.ID(), strings.Join(jumps, "\n"))
}
