---
# Each task ends on all hosts before the next begins, and the first failure ends the play.
- name: Restore etcd from a snapshot
  hosts: etcd:k8s_cluster
  gather_facts: false
  strategy: linear
  any_errors_fatal: true
  roles: [spraycan_upkeep]
  environment: "{{ spraycan_upkeep_environment }}"
  vars:
    is_member: "{{ inventory_hostname in spraycan_members }}"
  tasks:
    - name: Make a private directory
      ansible.builtin.script: {cmd: "etcd.sh begin {{ spraycan_id }}", executable: /bin/bash}

    - name: Copy the snapshot
      ansible.builtin.copy:
        src: "{{ spraycan_snapshot }}"
        dest: "{{ spraycan_snapshot_dir }}/transfer/snapshot.db"
        mode: "0600"
        decrypt: false
      diff: false
      when: is_member

    - name: Make the new data beside the present data
      ansible.builtin.script:
        cmd: etcd.sh stage {{ spraycan_id }} {{ spraycan_initial_cluster | quote }} {{ spraycan_revisions }}
        executable: /bin/bash
      when: is_member

    - name: Stop the control plane
      ansible.builtin.script: {cmd: "etcd.sh stop_control_plane {{ spraycan_id }}", executable: /bin/bash}

    - name: Stop etcd, and give it the new data
      ansible.builtin.script: {cmd: "etcd.sh swap {{ spraycan_id }}", executable: /bin/bash}
      when: is_member
