---
# So that the group's variables, such as how to log in, apply here too.
- name: Derive k8s_cluster
  ansible.builtin.group_by:
    key: k8s_cluster
  changed_when: false
  when: group_names | map('replace', '-', '_') | intersect(members) | length > 0
  vars:
    members: [k8s_cluster, kube_control_plane, kube_master, kube_node, calico_rr]
