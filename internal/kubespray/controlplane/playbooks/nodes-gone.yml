---
- name: Delete the Nodes of the machines that were replaced
  hosts: all
  gather_facts: false
  roles:
    - {role: control_plane, step: delete_nodes}
