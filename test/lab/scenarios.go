package main

import (
	"fmt"
	"slices"
)

// scenario is a piece that runs alone, on a cluster that was just deployed. After its steps smoke
// must pass, the site must have no miss, and nothing may have tried to leave.
type scenario struct {
	name    string
	cluster *cluster
	steps   func(*lab)
	shows   string
}

// scenarios lists them all. Those of one cluster share a deployment and run in this order, so one
// that changes its cluster for good comes last.
func scenarios() []scenario {
	return []scenario{
		{"v2.29.1", v229, podTraffic, "a control plane and a worker, with traffic between their pods"},
		{"same-nodes-v2.29", v229, sameNodes, "as same-nodes, on this release"},

		{"v2.30.0", v230, podTraffic, "as v2.29.1"},
		{"same-nodes-v2.30", v230, sameNodes, "as same-nodes, on this release"},
		{"upgrade", v230, upgrade, "a delta to v2.31.0 and the next Kubernetes, while a workload answers"},
		{"nfd", v230, nfdAddon, "the catalog's Node Feature Discovery labels the nodes"},

		{"v2.31.0", v231, podTraffic, "as v2.29.1"},
		{"same-nodes", v231, sameNodes, "nodes have the same files, images and services without the speed-ups"},
		{"sources", v231, sources, "Ansible, Python, packages and images are the bundle's"},
		{"removed-image", v231, removedImage, "a pod whose image is gone fails quickly, and status names it"},
		{"restart", v231, restartedServer, "a node pulls from a restarted server"},
		{"reboot", v231, rebootedSite, "the site serves the same after its host's reboot"},
		{"pause", v231, removedPause, "a node pulls its pause image again, unaided"},
		{"addon", v231, userAddon, "a user's DaemonSet runs from a second bundle, under its image's own name"},

		{"speed", threeNodes, compareWithPlain, "deploy takes three quarters of plain kubespray's time, or less"},

		{"own-files", ownFiles, ownApplication, "an archive, a chart and a .deb run as an addon; a delta updates them"},

		{"rehearse", cilium, rehearseHiddenNeeds, "rehearse finds and cures what check cannot; Cilium's chart"},
		{"downloads", oneHost, rehearseDownloads, "rehearse --until downloads"},
		{"calico", calico, rehearseCalico, "rehearse applies Calico, and pulls all its images"},

		{"control-planes", threeControlPlanes, siteAmongControlPlanes, "three, with the site's host among them"},
		{"etcd", threeControlPlanes, etcdApart, "a host for etcd that is no node"},
		{"spegel", threeControlPlanes, spegelAddon, "Spegel gives a node an image while the site is stopped"},
		{"preflight", threeControlPlanes, blindSpots, "a port that is the site's and a missing route are named"},
		{"scale", threeControlPlanes, scale, "a worker joins that the inventory did not have at the build"},
		{"site-host-down", threeControlPlanes, siteHostReboots, "the cluster outlives it, and the site comes back"},
		{"reset", threeControlPlanes, resetAndDeploy, "no trace of the cluster is left, and a second deploy works"},

		{"first-site-down", isolated, firstSiteDown, "the second site serves the deployment and the kubelet"},
		{"login", isolated, siteLogin, "nodes log in, and the password shows nowhere"},
		{"external", isolated, externalRegistry, "an image comes from a registry inside the gap"},
		{"same-tag", isolated, sameTag, "a node gets its own bundle's image, though a later bundle has the tag"},
		{"dead-proxy", isolated, pastDeadProxy, "containerd and helm pass over the inventory's proxy"},
		{"no-name-server", isolated, noNameServer, "CoreDNS works with an empty resolv.conf, and behind a stub"},
		{"published-registry", isolated, publishedRegistry, "a running cluster moves to a published registry"},
		{"restore", isolated, restoreNodes, "no login or dead name server is left, and a second deploy works"},

		{"long-lived", longLived, podTraffic, "three control planes with etcd, and a worker"},
		{"certs", longLived, renewCertificates, "each server has its new certificate, and each client is let in"},
		{"certs-expired", longLived, renewExpired, "a cluster whose certificates have expired works again"},
		{"etcd-restore", longLived, restoreNamespace, "a deleted namespace comes back; a failed restore is undone"},
		{"etcd-lost", longLived, restoreLostEtcd, "the cluster comes back after every member has lost its data"},
		{"site-lost", longLived, lostSite, "the site is restored on a new host, and nodes notice nothing"},
		{"run", longLived, runOwnPlaybook, "a playbook of the user's, with the user's ansible.cfg"},
		{"site-change", longLived, changeSite, "nodes follow a new address, CA and login with no deployment"},
		{"patch", longLived, patchNodes, "a survey, a delta and patch leave apt nothing to upgrade"},
		{"remove-node", longLived, removeWorker, "a worker is drained, reset and deleted"},
		{"recover", longLived, replaceControlPlane, "the first of three control planes is destroyed and replaced"},

		{"kubeadm-certs", kubeadmEtcd, renewCertificates, "as certs, with etcd in a static pod"},
		{"kubeadm-restore", kubeadmEtcd, restoreNamespace, "as etcd-restore, with etcd in a static pod"},

		{"move-in", fromOldMirror, moveIn, "a cluster of plain kubespray is taken over, and outlives its old mirror"},

		{"emulated", emulated, ownKernel, "in a virtual machine: rehearse on cgroup v2, and kube-proxy with IPVS"},
	}
}

// choose returns the named scenarios, or all, in a group for each cluster.
func choose(all []scenario, names []string) ([][]scenario, error) {
	for _, name := range names {
		if !slices.ContainsFunc(all, func(s scenario) bool { return s.name == name }) {
			return nil, fmt.Errorf("no scenario %q: --list shows them, and flags come before names", name)
		}
	}
	var groups [][]scenario
	for _, s := range all {
		if len(names) > 0 && !slices.Contains(names, s.name) {
			continue
		}
		i := slices.IndexFunc(groups, func(group []scenario) bool { return group[0].cluster == s.cluster })
		if i < 0 {
			groups = append(groups, []scenario{s})
			continue
		}
		groups[i] = append(groups[i], s)
	}
	return groups, nil
}
