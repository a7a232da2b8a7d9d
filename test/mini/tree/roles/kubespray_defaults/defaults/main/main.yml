kube_version: "{{ kubeadm_checksums['amd64'] | first }}"
kube_network_plugin: calico
container_manager: containerd
etcd_deployment_type: host
local_release_dir: "{{ playbook_dir }}/releases/{{ inventory_hostname }}"

image_arch: "{{ {'x86_64': 'amd64', 'aarch64': 'arm64'}[ansible_architecture] }}"

containerd_registries_mirrors:
  - prefix: docker.io
    mirrors:
      - host: https://registry-1.docker.io
        capabilities: [pull, resolve]
crio_registries: []
crio_insecure_registries: []
docker_insecure_registries: []
upstream_dns_servers: []
disable_host_nameservers: false
