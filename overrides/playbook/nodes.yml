# Made by spraycan. Run it before kubespray's playbooks.
---
- name: Group hosts as kubespray does
  hosts: all
  gather_facts: false
  tags: always
  tasks:
    - name: Derive groups
      ansible.builtin.import_role:
        name: spraycan_node
        tasks_from: group

- name: Prepare nodes for the spraycan site
  hosts: k8s_cluster:etcd
  gather_facts: false
  any_errors_fatal: true
  roles:
    - spraycan_node
