---
- name: Ask which API server the cluster names
  hosts: all
  gather_facts: false
  tasks:
    - name: Ask
      ansible.builtin.import_role:
        name: control_plane
      vars:
        step: find_endpoint

    - name: Note the answer
      spraycan_answer:
        output: "{{ control_plane_result.stdout }}"
