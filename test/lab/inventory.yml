# Nothing here is an offline setting: those are spraycan's to make.

# No real network plugin is to be had, and no image of these two.
kube_network_plugin: cni
enable_nodelocaldns: false
enable_dns_autoscaler: false

# kubeadm asks for a newer etcd than the stand-in.
kubeadm_ignore_preflight_errors: [ExternalEtcdVersion]

# kubespray's template for containerd 1.x reads two keys that its defaults lack.
containerd_runc_runtime:
  name: runc
  type: io.containerd.runc.v2
  engine: ""
  root: ""
  base_runtime_spec: cri-base.json
  options: {SystemdCgroup: "true", BinaryName: /usr/local/bin/runc}

# An emulated machine is too slow to keep a lease, or to meet the usual deadlines.
kube_kubeadm_controller_extra_args: {leader-elect: "false"}
kube_controller_node_monitor_grace_period: 5m
kube_scheduler_leader_elect_extra_opts: {leaderElect: false}
kubeadm_init_timeout: 900s
kubeadm_join_timeout: 600s
control_plane_health_retries: 200

# Its CoreDNS can start after kubespray has put CoreDNS itself into /etc/resolv.conf, and then loops.
kube_resolv_conf: /etc/resolv.conf.original
