package main

import (
	"slices"
	"time"
)

const (
	// environment is the name of the lab's cluster on the site.
	environment = "lab"
	siteDir     = "/var/lib/spraycan"
)

// siteAddress is where nodes reach the site on this machine.
func (m *machine) siteAddress() string { return m.Address.String() + ":8443" }

// spraycan runs the binary that the first bundle has brought, and returns its standard output.
func (m *machine) spraycan(args ...string) string {
	return m.run(append([]string{"spraycan"}, args...)...)
}

// spraycan runs on the site.
func (l *lab) spraycan(args ...string) string { return l.site.spraycan(args...) }

// installSite makes a site under its real service, from the cluster's bundle alone.
func (m *machine) installSite() {
	m.lab.run("tar", "--extract", "--file", clusterBundle, "--transform=s,.*,carried,", "spraycan")
	m.upload(m.lab.path("carried"), "/usr/local/bin/spraycan")
	m.upload(m.lab.path(publicKey), "/root/"+publicKey)
	m.install(clusterBundle, "--pub", publicKey, "--address", m.siteAddress())
}

func (l *lab) installSite() { l.site.installSite() }

// install carries a bundle from beside the spec to a site, and installs it.
func (m *machine) install(bundle string, flags ...string) {
	began := time.Now()
	m.upload(m.lab.path(bundle), "/root/carried.tar")
	m.spraycan(append([]string{"install", "carried.tar"}, flags...)...)
	m.sh("rm carried.tar")
	m.lab.held("%s is installed on %s in %s", bundle, m.Name, since(began))
}

// createEnvironment carries the inventory to the site, and makes the environment.
func (l *lab) createEnvironment(flags ...string) {
	l.site.copyInventory()
	l.spraycan(append([]string{"env", "create", environment, "-i", inventoryDir}, flags...)...)
}

func (l *lab) deploy() { l.playbook("deploy") }

// playbook runs a command such as deploy, scale, upgrade or reset on the environment, with the
// settings for containers. A "--" among the flags begins Ansible's own.
func (l *lab) playbook(command string, flags ...string) {
	began := time.Now()
	args := append([]string{command, environment}, flags...)
	ansible := slices.Index(args, "--") + 1
	if ansible == 0 {
		args = append(args, "--")
		ansible = len(args)
	}
	l.spraycan(slices.Insert(args, ansible, "-e", "@"+extraVarsFile)...)
	l.held("%s ends well in %s, at a load of %s", command, since(began), loadAverage())
}
