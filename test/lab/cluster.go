package main

// The versions of Kubernetes that conda-forge has.
const (
	olderKubernetes = "1.33.4"
	newerKubernetes = "1.34.3"
)

// cluster is what a scenario starts from. The lab builds its bundle, boots its hosts and deploys it.
type cluster struct {
	name       string
	release    string // of kubespray
	kubernetes string
	hosts      []host
	// siteHost names the host that is also the site. By default the site has a machine of its own.
	siteHost string
	// inventory holds variables for all hosts, which win over the lab's.
	inventory string
	// spec is merged into the lab's spec.
	spec string
	// leave names variables that the settings for containers must not change.
	leave []string
	// images and files are stand-ins that only this cluster needs. They win over the lab's.
	images []imageStandIn
	files  []fileStandIn

	// beforeBuild may write files beside the spec, and add to the upstream.
	beforeBuild func(*lab)
	// deploy takes the place of installSite, createEnvironment and deploy, once the machines run.
	deploy func(*lab)
	// bundleOnly stops after the build. The scenarios then bring their own machines and closing checks.
	bundleOnly bool
}

// host is a machine of the inventory.
type host struct {
	name   string
	groups []string
	vars   string // as on its line of an INI inventory
}

// kubespray's groups.
const (
	controlPlaneGroup = "kube_control_plane"
	etcdGroup         = "etcd"
	nodeGroup         = "kube_node"
)

// controlPlane returns a host that also runs etcd and pods.
func controlPlane() host {
	return host{name: "cp1", groups: []string{controlPlaneGroup, etcdGroup, nodeGroup}}
}

func worker() host { return host{name: "worker1", groups: []string{nodeGroup}} }

func twoHosts() []host { return []host{controlPlane(), worker()} }

// The clusters with nothing special about them.
var (
	v229 = &cluster{name: "v2.29.1", release: "v2.29.1", kubernetes: olderKubernetes, hosts: twoHosts()}
	v230 = &cluster{name: "v2.30.0", release: "v2.30.0", kubernetes: olderKubernetes, hosts: twoHosts()}
	v231 = &cluster{name: "v2.31.0", release: "v2.31.0", kubernetes: newerKubernetes, hosts: twoHosts()}
)
