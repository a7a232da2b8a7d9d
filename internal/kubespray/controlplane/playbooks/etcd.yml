---
- name: Take the lost members out of etcd
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - name: Stop the members that will join afresh
      ansible.builtin.import_role:
        name: control_plane
      vars:
        step: set_aside
      when: inventory_hostname in spraycan_set_aside

    - name: Mend the first member
      when: inventory_hostname == spraycan_first_member
      block:
        - name: Restart it alone
          ansible.builtin.import_role:
            name: control_plane
          vars:
            step: go_on_alone
          when: spraycan_alone

        - name: Remove the lost members
          ansible.builtin.import_role:
            name: control_plane
          vars:
            step: remove_members

        - name: Forget the certificates of the new members
          ansible.builtin.import_role:
            name: control_plane
          vars:
            step: forget_certificates
