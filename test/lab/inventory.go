package main

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
)

//go:embed inventory.yml
var inventoryVariables string

// writeInventory writes an inventory of the control plane, which also runs pods, and of workers.
func (l *lab) writeInventory(workers ...node) error {
	dir := l.path("work", "inventory")
	hosts := fmt.Sprintf("[kube_control_plane]\n%[1]s\n\n[etcd]\n%[1]s\n\n[kube_node]\n", controlPlane.name())
	for _, n := range append([]node{controlPlane}, workers...) {
		hosts += fmt.Sprintf("%s ansible_host=%s ansible_user=root ansible_ssh_private_key_file=%q\n", n.name(), n.address(), l.path("ssh", "key"))
	}
	standIns := fmt.Sprintf("kube_version: %s\nrunc_version: %s\ncni_version: %s\ncoredns_version: %s\ncontainerd_version: %s\netcd_version: %s\n",
		kubeVersion, runcVersion, cniVersion, corednsVersion, containerdVersion, etcdVersion)
	files, err := l.readFileStandIns()
	if err != nil {
		return err
	}
	byVersion := map[string]string{}
	for _, checksum := range slices.Sorted(maps.Keys(files)) {
		if f := files[checksum]; f.kubeVersion == "" {
			standIns += fmt.Sprintf("%s: %s\n", f.checksumVariable, checksum)
		} else {
			byVersion[f.checksumVariable] += fmt.Sprintf("'%s': '%s', ", f.kubeVersion, checksum)
		}
	}
	for _, variable := range slices.Sorted(maps.Keys(byVersion)) {
		standIns += fmt.Sprintf("%s: \"{{ {%s}[kube_version] }}\"\n", variable, byVersion[variable])
	}
	return steps(
		func() error { return write(dir+"/hosts.ini", hosts, 0o644) },
		func() error { return write(dir+"/group_vars/all/lab.yml", inventoryVariables, 0o644) },
		func() error { return write(dir+"/group_vars/all/stand-ins.yml", standIns, 0o644) },
	)
}
