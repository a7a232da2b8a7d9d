package kubespray

// JoinVars returns the assignments for -e without which a new host could not join a running control plane.
// Since v2.30 kubespray waits for that host to be Ready before it gives it kube-router's kubeconfig.
func (c *Cluster) JoinVars() []string {
	if plugin, _ := c.FirstTarget().Text("kube_network_plugin"); plugin != "kube-router" { // The plan reports a failure.
		return nil
	}
	return []string{"control_plane_node_become_ready_tries=0"}
}
