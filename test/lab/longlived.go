package main

// longLived is a cluster as people keep it for years: three control planes with etcd, and a worker.
var longLived = &cluster{
	name: "long-lived", release: "v2.31.0", kubernetes: newerKubernetes,
	hosts: []host{
		controlPlane(),
		{name: "cp2", groups: []string{controlPlaneGroup, etcdGroup, nodeGroup}},
		{name: "cp3", groups: []string{controlPlaneGroup, etcdGroup, nodeGroup}},
		worker(),
	},
}
