# Nothing here is an offline setting: those are spraycan's to make. What containers need is added on the site.

# Of the real network plugins, only this one can be built.
kube_network_plugin: kube-router

# Its program cannot be had.
enable_nodelocaldns: false

# Several labs may share few processors. A control plane is then too slow for its usual leases and deadlines.
kube_controller_manager_leader_elect_lease_duration: 40s
kube_controller_manager_leader_elect_renew_deadline: 35s
kube_scheduler_leader_elect_lease_duration: 40s
kube_scheduler_leader_elect_renew_deadline: 35s
kube_controller_node_monitor_grace_period: 3m
kubeadm_init_timeout: 900s
kubeadm_join_timeout: 600s
# A join waits for the controller manager, which after a restart waits for its old lease.
discovery_timeout: 300s
control_plane_health_retries: 200
# For the same reason the job with which kubeadm begins an upgrade starts too late for its 15 s. It still runs.
kubeadm_ignore_preflight_errors: [CreateJob]
