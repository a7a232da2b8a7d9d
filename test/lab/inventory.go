package main

import (
	_ "embed"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// inventoryDir is beside the spec, and in root's home on the site.
const inventoryDir = "inventory"

//go:embed inventory.yml
var labVariables string

// address returns a machine's address. Each name gets the next one when it is first asked for.
func (l *lab) address(name string) netip.Addr {
	if !slices.Contains(l.names, name) {
		l.names = append(l.names, name)
	}
	return netip.AddrFrom4([4]byte{192, 0, 2, byte(11 + slices.Index(l.names, name))})
}

// writeInventory writes the inventory of l.hosts beside the spec.
func (l *lab) writeInventory() {
	l.write(l.path(inventoryDir, "hosts.ini"), l.hostsFile())
	l.write(l.path(inventoryDir, "group_vars/all/1-stand-ins.yml"), l.standInVariables())
	l.write(l.path(inventoryDir, "group_vars/all/2-lab.yml"), labVariables)
	l.write(l.path(inventoryDir, "group_vars/all/3-cluster.yml"), l.cluster.inventory)
}

func (l *lab) hostsFile() string {
	var file strings.Builder
	members := map[string]string{}
	file.WriteString("[all]\n")
	for _, h := range l.hosts {
		fmt.Fprintf(&file, "%s ansible_host=%s ansible_user=root %s\n", h.name, l.address(h.name), h.vars)
		for _, group := range h.groups {
			members[group] += h.name + "\n"
		}
	}
	for _, group := range slices.Sorted(maps.Keys(members)) {
		fmt.Fprintf(&file, "\n[%s]\n%s", group, members[group])
	}
	return file.String()
}

// standInVariables returns the versions and checksums of the stand-ins.
func (l *lab) standInVariables() string {
	values := map[string]string{
		"kube_version":          l.cluster.kubernetes,
		"containerd_version":    l.sidVersion("containerd"),
		"etcd_version":          l.sidVersion("etcd-server"),
		"runc_version":          runcVersion,
		"cni_version":           cniVersion,
		"coredns_version":       corednsVersion,
		"helm_version":          helmVersion,
		"crictl_version":        crictlVersion,
		"nerdctl_version":       l.nerdctlVersion(),
		"kube_router_version":   kubeRouterVersion,
		"dnsautoscaler_version": autoscalerVersion,
	}
	byVersion := map[string]string{}
	for _, f := range l.fileStandIns() {
		_, checksum := l.makeFile(f)
		values[f.checksumVariable] = checksum
		if f.kubernetes != "" {
			byVersion[f.checksumVariable] += fmt.Sprintf("'%s': '%s', ", f.kubernetes, checksum)
			values[f.checksumVariable] = "{{ {" + byVersion[f.checksumVariable] + "}[kube_version] }}"
		}
	}
	var file strings.Builder
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprintf(&file, "%s: %q\n", name, values[name])
	}
	return file.String()
}
