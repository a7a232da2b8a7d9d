- name: Download what each node needs
  hosts: kube_control_plane:kube_node:etcd
  roles: [kubespray_defaults, download]
