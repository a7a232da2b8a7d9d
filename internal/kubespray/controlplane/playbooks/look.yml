---
- name: Look at the control plane
  hosts: all
  gather_facts: false
  strategy: free
  tasks:
    - name: Look
      ansible.builtin.import_role:
        name: control_plane
      vars:
        step: look
      timeout: 90
      ignore_errors: true
      ignore_unreachable: true

    - name: Note the answer
      spraycan_answer:
        output: "{{ control_plane_result.stdout | default('') }}"
        complaint: "{{ control_plane_result.msg | default('') }} {{ control_plane_result.stderr | default('') }}"
