github_url: https://github.com
dl_k8s_io_url: https://dl.k8s.io
kube_image_repo: registry.k8s.io
quay_image_repo: quay.io

kubeadm_download_url: "{{ dl_k8s_io_url }}/release/v{{ kube_version }}/bin/linux/{{ image_arch }}/kubeadm"
kubelet_download_url: "{{ dl_k8s_io_url }}/release/v{{ kube_version }}/bin/linux/{{ image_arch }}/kubelet"
kubectl_download_url: "{{ dl_k8s_io_url }}/release/v{{ kube_version }}/bin/linux/{{ image_arch }}/kubectl"
runc_version: 1.4.2
runc_download_url: "{{ github_url }}/opencontainers/runc/releases/download/v{{ runc_version }}/runc.{{ image_arch }}"

pod_infra_image_repo: "{{ kube_image_repo }}/pause"
pod_infra_image_tag: "3.10"
calico_node_image_repo: "{{ quay_image_repo }}/calico/node"
cilium_image_repo: "{{ quay_image_repo }}/cilium/cilium"

downloads:
  kubeadm:
    enabled: true
    url: "{{ kubeadm_download_url }}"
    checksum: "{{ kubeadm_checksums[image_arch][kube_version] }}"
    groups: [k8s_cluster]
  kubelet:
    enabled: true
    url: "{{ kubelet_download_url }}"
    checksum: "{{ kubelet_checksums[image_arch][kube_version] }}"
    groups: [k8s_cluster]
  kubectl:
    enabled: true
    url: "{{ kubectl_download_url }}"
    checksum: "{{ kubectl_checksums[image_arch][kube_version] }}"
    groups: [kube_control_plane]
  runc:
    enabled: "{{ container_manager == 'containerd' }}"
    url: "{{ runc_download_url }}"
    checksum: "{{ runc_checksums[image_arch][runc_version] }}"
    groups: [k8s_cluster]
  pod_infra:
    enabled: true
    container: true
    repo: "{{ pod_infra_image_repo }}"
    tag: "{{ pod_infra_image_tag }}"
    groups: [k8s_cluster]
  calico_node:
    enabled: "{{ kube_network_plugin == 'calico' }}"
    container: true
    repo: "{{ calico_node_image_repo }}"
    tag: v3.31.5
    groups: [k8s_cluster]
  cilium:
    enabled: "{{ kube_network_plugin == 'cilium' }}"
    container: true
    repo: "{{ cilium_image_repo }}"
    tag: v1.19.3
    groups: [k8s_cluster]
