---
- name: Take a snapshot of etcd
  hosts: etcd:k8s_cluster
  gather_facts: false
  roles: [spraycan_upkeep]
  environment: "{{ spraycan_upkeep_environment }}"
  tasks:
    - name: Ask who Ansible logs in as
      ansible.builtin.command: id -u
      vars: {ansible_become: false}
      register: spraycan_login
      changed_when: false

    - name: Save the snapshot, and fetch it
      block:
        - name: Save the snapshot in a private directory
          ansible.builtin.script:
            cmd: etcd.sh save {{ spraycan_login.stdout | int }}
            executable: /bin/bash

        # With root's rights, fetch would read the whole file into memory, and -vvv would print it.
        - name: Fetch the snapshot
          ansible.builtin.fetch:
            src: "{{ spraycan_snapshot_dir }}/transfer/snapshot.db"
            dest: "{{ spraycan_snapshot }}"
            flat: true
          vars: {ansible_become: false}
          no_log: "{{ ansible_verbosity > 0 }}"
      always:
        - name: Delete the node's copy
          ansible.builtin.script: {cmd: etcd.sh tidy, executable: /bin/bash}
