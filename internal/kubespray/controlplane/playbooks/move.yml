---
- name: Point the nodes at another API server
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Change the kubeconfigs
      ansible.builtin.import_role:
        name: control_plane
      vars:
        step: move_kubeconfigs
      # A worker goes through its own proxy, unless the inventory has switched that off.
      when: "'kube_control_plane' in group_names or not loadbalancer_apiserver_localhost | default(true) | bool"

    - name: Change what a joining host reads
      ansible.builtin.import_role:
        name: control_plane
      vars:
        step: move_config_maps
      when: inventory_hostname == groups['kube_control_plane'][0]
