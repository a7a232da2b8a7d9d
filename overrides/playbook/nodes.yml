---
- name: Prepare nodes for the spraycan site
  hosts: k8s_cluster:kube_control_plane:kube_node:calico_rr:etcd
  gather_facts: false
  any_errors_fatal: true
  roles:
    - spraycan_node
