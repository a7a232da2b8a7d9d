---
# kubespray's own defaults, which are the same in every release from v2.24.
bin_dir: /usr/local/bin
kube_config_dir: /etc/kubernetes
kube_manifest_dir: "{{ kube_config_dir }}/manifests"
kube_cert_dir: "{{ kube_config_dir }}/ssl"
etcd_config_dir: /etc/ssl/etcd
etcd_cert_dir: "{{ etcd_config_dir }}/ssl"
certificates_duration: 36500
calico_cert_dir: /etc/calico/certs
cilium_cert_dir: /etc/cilium/certs

# How many seconds to wait for each component that is restarted.
spraycan_restart_timeout: 300

# Where a snapshot lies on its way from or to a node. The user whom Ansible logs in as must be able to reach it.
spraycan_snapshot_dir: /var/lib/spraycan-etcd
