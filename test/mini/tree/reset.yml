- name: Remove what each node has downloaded
  hosts: kube_control_plane:kube_node:etcd
  gather_facts: false
  roles: [kubespray_defaults]
  tasks:
    - name: Remove the downloads
      ansible.builtin.file:
        path: "{{ local_release_dir }}"
        state: absent
      when: reset_confirmation | bool
