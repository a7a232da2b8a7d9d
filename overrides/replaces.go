package overrides

import (
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// oldMirrors gives Ansible the definitions that the plan has used in place of those at a replaced mirror.
// It comes after the steps that move such a definition to the site, whose values stay.
func (h *host) oldMirrors() {
	h.section = replacedSection
	for _, name := range h.replaced {
		switch v := h.inRoleOf(name).Definition(name); {
		case v == nil:
		case v.Source == ansible.FromRole:
			h.set(name, v.Value)
		default:
			h.set(name, h.copyOf(v))
		}
	}
	repository, err := h.KubeadmRepository()
	if err != nil || len(h.replaced) == 0 { // The plan reports a failure.
		return
	}
	if h.uses("docker") {
		repository = h.imageOnSite(repository)
	}
	var mirrors []jinja.Value
	for _, mirror := range h.Lock.Replaces {
		mirrors = append(mirrors, text(mirror))
	}
	h.set("spraycan_replaces", mirrors)
	h.set("spraycan_kubeadm_repository", text(repository))
}
