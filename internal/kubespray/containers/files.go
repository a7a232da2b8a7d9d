package containers

import (
	"fmt"
	"io/fs"
)

// File is a file of a node.
type File struct {
	Path    string
	Content string
	Mode    fs.FileMode
}

// resolvConf is what the kubelet gives to pods. kubespray never edits it.
const resolvConf = "/etc/resolv.conf.rehearsal"

// conditionalFiles are needed by the hosts for which a condition holds.
var conditionalFiles = []struct{ when, path, content string }{
	// The template for containerd 1.x has no variable for this key, and an import would replace its whole section.
	{
		when: "container_manager | default('') == 'containerd' and containerd_version is version('2.0.0', '<')",
		path: "/etc/systemd/system/containerd.service.d/rehearsal.conf",
		content: `[Service]
ExecStartPre=-/bin/sed -i -e '/restrict_oom_score_adj/d' \
  -e '/"io.containerd.grpc.v1.cri"]/a restrict_oom_score_adj = true' /etc/containerd/config.toml
`,
	},
	// These roles wait for a file that the plugin's pod writes.
	{when: "kube_network_plugin | default('') == 'calico'", path: "/etc/cni/net.d/calico-kubeconfig"},
	{
		when: "kube_network_plugin | default('') == 'flannel'",
		path: "/etc/tmpfiles.d/rehearsal.conf", content: "f /run/flannel/subnet.env\n",
	},
	// Cilium's role mounts bpffs, unless something is mounted there and fstab has its line.
	{when: usesCilium, path: "/etc/fstab", content: "bpffs /sys/fs/bpf bpf defaults 0 0\n"},
	{
		when: usesCilium, path: "/etc/systemd/system/systemd-user-sessions.service.d/rehearsal.conf",
		content: "[Service]\nExecStartPre=-/bin/mount -t tmpfs tmpfs /sys/fs/bpf\n",
	},
}

const usesCilium = "kube_network_plugin | default('') == 'cilium' or cilium_deploy_additionally | default(false) | bool"

func (h *host) add(path, content string) {
	h.files = append(h.files, File{Path: path, Content: content, Mode: 0o644})
}

func (a *Adaptation) addFiles() error {
	for _, h := range a.hosts {
		h.add(resolvConf, fmt.Sprintf("nameserver %s\n", a.sandbox.NameServer))
		// No container may load a module. With these two, Ansible's modprobe module goes on without it.
		h.add("/usr/lib/modules/"+a.sandbox.Kernel+"/modules.builtin", "")
		h.files = append(h.files, File{Path: "/usr/local/sbin/modprobe", Content: "#!/bin/sh\n", Mode: 0o755})
		for _, file := range conditionalFiles {
			needed, err := h.scope.Holds(file.when)
			if err != nil {
				return fmt.Errorf("host %s: %w", h.name, err)
			}
			if needed {
				h.add(file.path, file.content)
			}
		}
	}
	if !a.bridged {
		return nil
	}
	return a.addBridges()
}
