package main

import (
	"os"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/containers"
	"github.com/spraycan/spraycan/internal/rehearsal"
	"github.com/spraycan/spraycan/manifests"
)

// extraVarsFile is the site's file of those settings for containers that each run passes with -e.
const extraVarsFile = "/root/containers.yml"

// adapt works out what the inventory's hosts need as containers, as `spraycan rehearse` does.
func (l *lab) adapt() {
	spec, err := manifests.LoadSpec(l.path(manifests.SpecFile))
	l.must(err)
	tree, err := kubespray.Open(os.DirFS(l.releaseDir(l.cluster.release)))
	l.must(err)
	input := kubespray.Input{Inventories: []string{l.path(inventoryDir)}, Vars: spec.Vars, Nodes: spec.Nodes}
	inventory, err := tree.Cluster(input)
	l.must(err)
	var names []string
	for _, h := range l.hosts {
		names = append(names, h.name)
	}
	thisHost := rehearsal.ThisHost()
	thisHost.Leave = l.cluster.leave
	l.adaptation, err = containers.Adapt(inventory, names, thisHost)
	l.must(err)
	l.places = containers.ReadPlaces(inventory, spec.Policy)
}

// writeContainerSettings adds them to a site's copy of the inventory. The bundle is built without them.
func (m *machine) writeContainerSettings() {
	l := m.lab
	for _, h := range l.hosts {
		vars, err := l.adaptation.HostVars(h.name)
		l.must(err)
		m.write("/root/"+inventoryDir+"/host_vars/"+h.name+"/containers.yml", string(vars))
	}
	extra, err := l.adaptation.ExtraVars()
	l.must(err)
	m.write(extraVarsFile, string(extra))
}
