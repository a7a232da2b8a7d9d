---
- name: Finish the recovery
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  tasks:
    # Kubespray's last task changes each API server's manifest, and does not wait.
    - name: Wait for the API servers
      ansible.builtin.import_role:
        name: control_plane
      vars:
        step: await_restart

    - name: Delete the Nodes of lost hosts
      ansible.builtin.import_role:
        name: control_plane
      vars:
        step: delete_strangers
      when: inventory_hostname == groups['kube_control_plane'][0]
