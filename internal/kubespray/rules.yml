# What roles fetch outside the download loop. The type rule in rules.go explains the keys.

# Network plugins.
- role: network_plugin/cilium
  when: &cilium kube_network_plugin == 'cilium' or cilium_deploy_additionally
  has: templates/values.yaml.j2
  bare: &ciliumIsAChart cilium_version is not match('v')
  implied: ["{{ cilium_hubble_envoy_image_repo }}:{{ cilium_hubble_envoy_image_tag }}"]
  chart:
    repo: https://helm.cilium.io
    ref: cilium
    version: "{{ cilium_version }}"
    release: cilium
    namespace: kube-system
    template: templates/values.yaml.j2
    values: cilium_extra_values
    command: "{{ cilium_action | default('') }}"
    flags: cilium_install_extra_flags
- role: network_plugin/cilium # The chart adds the cloud to the operator's name.
  when: *cilium
  only: >-
    not (cilium_extra_values.eni.enabled | default(false) or cilium_extra_values.azure.enabled | default(false)
    or cilium_extra_values.alibabacloud.enabled | default(false))
  has: templates/values.yaml.j2
  bare: *ciliumIsAChart
  implied: ["{{ cilium_operator_image_repo }}-generic:{{ cilium_operator_image_tag }}"]
- role: network_plugin/cilium
  when: kube_network_plugin == 'cilium'
  bare: "false"
  images: ["docker.io/library/busybox:1.28.4", "docker.io/cilium/operator:v1.5.5"]
  ignore: [cilium/istio_proxy] # A pattern that Cilium matches, and never pulls.
- role: network_plugin/cilium
  when: &hubble kube_network_plugin == 'cilium' and cilium_enable_hubble and cilium_hubble_install
  bare: "false"
  images:
    - "{{ cilium_hubble_envoy_image_repo }}:{{ cilium_hubble_envoy_image_tag }}"
    - "{{ cilium_hubble_relay_image_repo }}:{{ cilium_hubble_relay_image_tag }}"
    - "{{ cilium_hubble_ui_backend_image_repo }}:{{ cilium_hubble_ui_backend_image_tag }}"
    - "{{ cilium_hubble_ui_image_repo }}:{{ cilium_hubble_ui_image_tag }}"
- role: network_plugin/cilium
  when: *hubble
  only: cilium_hubble_tls_generate
  bare: "false"
  images: ["{{ cilium_hubble_certgen_image_repo }}:{{ cilium_hubble_certgen_image_tag }}"]
- role: network_plugin/calico
  when: kube_network_plugin == 'calico'
  bare: "false"
  images: ["{{ calico_flexvol_image_repo }}:{{ calico_flexvol_image_tag }}"]
- role: network_plugin/flannel # It has a DaemonSet for each architecture, and the loop knows no such tag.
  when: kube_network_plugin == 'flannel'
  names: "{{ flannel_image_repo }}:{{ flannel_image_tag }}-{{ arch }}"
  implied: ["{{ flannel_image_repo }}:{{ flannel_image_tag }}-{{ image_arch }}"]
- role: network_plugin/flannel # The same, where the loop's tag has the host's architecture.
  ignore: ["{{ flannel_image_repo }}:{{ flannel_image_tag | regex_replace(image_arch,'') }}{{ arch }}"]
- role: network_plugin/ovn4nfv
  when: kube_network_plugin == 'ovn4nfv'
  bare: "false"
  images: ["{{ ovn4nfv_ovn_image_repo }}:{{ ovn4nfv_ovn_image_tag }}"]
- role: network_plugin/custom_cni
  when: kube_network_plugin == 'custom_cni' and custom_cni_chart_release_name
  only: custom_cni_chart_namespace is defined
  chart:
    repo: "{{ custom_cni_chart_repository_url }}"
    ref: "{{ custom_cni_chart_ref }}"
    version: "{{ custom_cni_chart_version }}"
    release: "{{ custom_cni_chart_release_name }}"
    namespace: "{{ custom_cni_chart_namespace }}"
    values: custom_cni_chart_values
- role: network_plugin/custom_cni
  when: kube_network_plugin == 'custom_cni'
  only: not custom_cni_chart_release_name | default('') or custom_cni_chart_namespace is undefined
  templates: custom_cni_manifests
- role: network_plugin/kube-ovn
  when: kube_network_plugin == 'kube-ovn'
  images: ["{{ kube_ovn_vpc_container_image_repo }}:{{ kube_ovn_vpc_container_image_tag }}"]
- role: network_plugin/kube-ovn
  when: kube_network_plugin == 'kube-ovn' and kube_ovn_dpdk_enabled
  images: ["{{ kube_ovn_dpdk_container_image_repo }}:{{ kube_ovn_dpdk_container_image_tag }}"]

- role: network_plugin/contiv
  when: kube_network_plugin == 'contiv'
  images:
    - "{{ contiv_image_repo }}:{{ contiv_version }}"
    - "{{ contiv_init_image_repo }}:{{ contiv_init_image_tag }}"
    - "{{ contiv_ovs_image_repo }}:{{ contiv_ovs_image_tag }}"
    - "{{ contiv_etcd_image_repo }}:{{ contiv_etcd_image_tag }}"
  ignore: ["https://github.com/contiv/netplugin/issues/"]
- role: dnsmasq
  when: dns_mode == 'dnsmasq_kubedns'
  images: ["{{ dnsmasqautoscaler_image_repo }}:{{ dnsmasqautoscaler_image_tag }}"]

# Runtimes. These name the pause image by its version, and the loop by its tag.
- role: container-engine/cri-o
  when: container_manager == 'crio'
  images: ["{{ crio_pause_image }}"]
- role: container-engine/cri-o
  when: container_manager == 'crio'
  bare: "false"
  images: ["k8s.gcr.io/pause:3.1"]
  ignore: ["https://download.copr.fedorainfracloud.org/results/lsm5/"] # For Amazon Linux 2 alone.
- role: container-engine/cri-o
  when: container_manager == 'crio'
  only: crio_add_repos | default(true) and 'opensuse.org' in crio_download_base | default('opensuse.org')
  has: tasks/crio_repo.yml
  gap:
    id: crio-repository
    what: this release installs CRI-O from repositories on download.opensuse.org
    fix: "set `crio_add_repos: false`, add them to the node's repos, and add CRI-O's packages under extra.packages"
  ignore: ["http://download.opensuse.org/", "https://download.opensuse.org/", "http://deb."] # The last for Debian 10.
- role: container-engine/crun
  when: crun_enabled
  names: "{{ crun_release_url }}"
  files: ["{{ crun_release_url }}"]
- role: container-engine/cri-dockerd
  when: container_manager == 'docker'
  images: ["{{ pod_infra_image_repo }}:{{ pod_infra_version }}"]

# Applications.
- role: kubernetes-apps/argocd
  when: argocd_enabled
  only: argocd_install_url is undefined
  gap:
    id: fixed-url:argocd
    what: this release fetches Argo CD from fixed URLs
    fix: "set `argocd_enabled: false`, and install Argo CD as an addon"
  ignore: ["https://raw.githubusercontent.com/argoproj/", "https://github.com/mikefarah/yq/"]
- role: kubernetes-apps/argocd
  when: argocd_enabled
  only: argocd_install_url is defined
  manifest: "{{ argocd_install_url }}"
  checksum: "{{ argocd_install_checksum | default('') }}"
  ignore: ["{{ item.url }}"]
- role: kubernetes-apps/kubelet-csr-approver
  when: kubelet_csr_approver_enabled
  chart:
    repo: "{{ kubelet_csr_approver_repository_url }}"
    ref: "{{ kubelet_csr_approver_chart_ref }}"
    version: "{{ kubelet_csr_approver_chart_version }}"
    release: kubelet-csr-approver
    namespace: "{{ kubelet_csr_approver_namespace }}"
    values: kubelet_csr_approver_values
- role: kubernetes-apps/ansible
  when: deploy_netchecker
  images: ["{{ etcd_image_repo }}:{{ netcheck_etcd_image_tag }}"]
- role: kubernetes-apps/external_provisioner/local_path_provisioner
  when: local_path_provisioner_enabled
  only: local_path_provisioner_helper_image_repo is defined
  images: ["{{ local_path_provisioner_helper_image_repo }}:{{ local_path_provisioner_helper_image_tag }}"]
- role: kubernetes-apps/external_provisioner/local_path_provisioner
  when: local_path_provisioner_enabled
  bare: "false"
  images: [busybox]
- role: kubernetes-apps/external_provisioner/local_path_provisioner
  when: local_path_provisioner_enabled
  only: local_path_provisioner_helper_image_repo is undefined
  bare: "false"
  implied: [busybox] # The provisioner's own default.
- role: kubernetes-apps/metallb
  when: metallb_enabled
  bare: "false"
  images:
    - "metallb/controller:{{ metallb_version }}"
    - "{{ metallb_controller_image_repo }}:{{ metallb_version }}"
- role: kubernetes-apps/metallb
  when: metallb_enabled
  only: metallb_speaker_enabled | default(true)
  bare: "false"
  images:
    - "metallb/speaker:{{ metallb_version }}"
    - "{{ metallb_speaker_image_repo }}:{{ metallb_version }}"
- role: kubernetes-apps/ingress_controller/ingress_nginx
  when: ingress_nginx_enabled and ingress_nginx_webhook_enabled
  images:
    - "{{ ingress_nginx_kube_webhook_certgen_image_repo }}:{{ ingress_nginx_kube_webhook_certgen_image_tag }}"
    - "{{ ingress_nginx_kube_webhook_certgen_imae_repo }}:{{ ingress_nginx_kube_webhook_certgen_imae_tag }}"
- role: kubernetes-apps/ingress_controller/ingress_nginx
  when: ingress_nginx_enabled and ingress_nginx_opentelemetry_enabled
  images: ["{{ ingress_nginx_opentelemetry_image_repo }}:{{ ingress_nginx_opentelemetry_image_tag }}"]
- role: kubernetes-apps/node_feature_discovery
  when: node_feature_discovery_enabled
  images: ["{{ node_feature_discovery_image_repo }}:{{ node_feature_discovery_image_tag }}"]
- role: kubernetes-apps/scheduler_plugins
  when: scheduler_plugins_enabled
  only: kube_major_version | regex_replace('^v', '') is version('1.29', '<')
  images:
    - "{{ scheduler_plugins_controller_image_repo }}:{{ scheduler_plugins_controller_image_tag }}"
    - "{{ scheduler_plugins_scheduler_image_repo }}:{{ scheduler_plugins_scheduler_image_tag }}"
- role: kubernetes-apps/krew
  when: krew_enabled
  only: "'//github.com/' in krew_default_index_uri"
  gap:
    id: git-clone:krew
    what: krew clones its index with git, which a site does not serve
    fix: set krew_default_index_uri to a clone inside the gap
  ignore: ["https://krew.sigs.k8s.io/", "https://github.com/kubernetes-sigs/krew/releases/"] # It is given the archive.

# NVIDIA. A host with no known OS may be any that has an installer.
- role: &nvidia kubernetes-apps/container_engine_accelerator/nvidia_gpu
  when: &gpus nvidia_accelerator_enabled and nvidia_driver_install_supported
  images:
    - "{{ nvidia_gpu_device_plugin_container }}"
    - "{{ nvidia_driver_install_container }}"
  files: ["{{ (nvidia_gpu_gtx_base_url if nvidia_gpu_flavor | lower == 'gtx' else nvidia_gpu_tesla_base_url) ~ nvidia_url_end }}"]
- role: *nvidia
  when: *gpus
  bare: "false"
  images:
    - gcr.io/google-containers/pause:2.0
    - k8s.gcr.io/nvidia-gpu-device-plugin@sha256:0842734032018be107fa2490c98156992911e3e1f2a21e059ff0105b07dd8e9e
- role: *nvidia
  when: *gpus
  only: not nvidia_driver_install_container
  implied: ["{{ nvidia_driver_install_ubuntu_container }}"]
- role: *nvidia
  when: *gpus
  only: not nvidia_driver_install_container
  has: vars/centos-7.yml
  implied: ["{{ nvidia_driver_install_centos_container }}"]

# Storage. A role's own default for a tag beats the one that the loop sees.
- role: kubernetes-apps/snapshots/snapshot-controller
  when: cinder_csi_enabled or csi_snapshot_controller_enabled
  images: ["{{ snapshot_controller_image_repo }}:{{ snapshot_controller_image_tag }}"]
- role: kubernetes-apps/csi_driver/aws_ebs
  when: aws_ebs_csi_enabled
  images:
    - "{{ aws_ebs_csi_plugin_image_repo }}:{{ aws_ebs_csi_plugin_image_tag }}"
    - "{{ csi_livenessprobe_image_repo }}:{{ csi_livenessprobe_image_tag }}"
- role: kubernetes-apps/csi_driver/azuredisk
  when: azure_csi_enabled
  images:
    - "{{ azure_csi_plugin_image_repo }}/azuredisk-csi:{{ azure_csi_plugin_image_tag }}"
    - "{{ azure_csi_image_repo }}/csi-attacher:{{ azure_csi_attacher_image_tag }}"
    - "{{ azure_csi_image_repo }}/csi-cluster-driver-registrar:{{ azure_csi_cluster_registrar_image_tag }}"
    - "{{ azure_csi_image_repo }}/csi-node-driver-registrar:{{ azure_csi_node_registrar_image_tag }}"
    - "{{ azure_csi_image_repo }}/csi-provisioner:{{ azure_csi_provisioner_image_tag }}"
    - "{{ azure_csi_image_repo }}/csi-resizer:{{ azure_csi_resizer_image_tag }}"
    - "{{ azure_csi_image_repo }}/csi-snapshotter:{{ azure_csi_snapshotter_image_tag }}"
    - "{{ azure_csi_image_repo }}/livenessprobe:{{ azure_csi_livenessprobe_image_tag }}"
- role: kubernetes-apps/csi_driver/cinder
  when: cinder_csi_enabled
  images:
    - "{{ csi_attacher_image_repo }}:{{ cinder_csi_attacher_image_tag }}"
    - "{{ csi_livenessprobe_image_repo }}:{{ cinder_csi_livenessprobe_image_tag }}"
    - "{{ csi_livenessprobe_image_repo }}:{{ csi_livenessprobe_image_tag }}"
    - "{{ csi_provisioner_image_repo }}:{{ cinder_csi_provisioner_image_tag }}"
    - "{{ csi_resizer_image_repo }}:{{ cinder_csi_resizer_image_tag }}"
    - "{{ csi_snapshotter_image_repo }}:{{ cinder_csi_snapshotter_image_tag }}"
- role: kubernetes-apps/csi_driver/gcp_pd
  when: gcp_pd_csi_enabled
  images:
    - "{{ gcp_pd_csi_plugin_image_repo }}:{{ gcp_pd_csi_plugin_image_tag }}"
    - "{{ csi_attacher_image_repo }}:{{ csi_attacher_image_tag }}"
    - "{{ csi_node_driver_registrar_image_repo }}:{{ csi_node_driver_registrar_image_tag }}"
    - "{{ csi_provisioner_image_repo }}:{{ csi_provisioner_image_tag }}"
    - "{{ csi_resizer_image_repo }}:{{ csi_resizer_image_tag }}"
    - "{{ csi_snapshotter_image_repo }}:{{ csi_snapshotter_image_tag }}"
- role: kubernetes-apps/csi_driver/gcp_pd
  when: gcp_pd_csi_enabled
  bare: "false"
  images:
    - "{{ gcp_pd_csi_image_repo }}/csi-attacher:{{ gcp_pd_csi_attacher_image_tag }}"
    - "{{ gcp_pd_csi_image_repo }}/csi-node-driver-registrar:{{ gcp_pd_csi_registrar_image_tag }}"
    - "{{ gcp_pd_csi_image_repo }}/csi-provisioner:{{ gcp_pd_csi_provisioner_image_tag }}"
    - "{{ gcp_pd_csi_image_repo }}/csi-resizer:{{ gcp_pd_csi_resizer_image_tag }}"
    - "{{ gcp_pd_csi_image_repo }}/gcp-compute-persistent-disk-csi-driver:{{ gcp_pd_csi_driver_image_tag }}"
- role: kubernetes-apps/csi_driver/upcloud
  when: upcloud_csi_enabled
  bare: "false"
  images:
    - k8s.gcr.io/sig-storage/csi-attacher:{{ upcloud_csi_attacher_image_tag }}
    - k8s.gcr.io/sig-storage/csi-node-driver-registrar:{{ upcloud_csi_node_image_tag }}
    - k8s.gcr.io/sig-storage/csi-provisioner:{{ upcloud_csi_provisioner_image_tag }}
    - k8s.gcr.io/sig-storage/csi-resizer:{{ upcloud_csi_resizer_image_tag }}
  ignore: ["https://api.upcloud.com/"]
- role: kubernetes-apps/csi_driver/upcloud
  when: upcloud_csi_enabled
  images:
    - ghcr.io/upcloudltd/upcloud-csi:{{ upcloud_csi_plugin_image_tag }}
    - k8s.gcr.io/sig-storage/csi-snapshotter:{{ upcloud_csi_snapshotter_image_tag }}
    - registry.k8s.io/sig-storage/csi-attacher:{{ upcloud_csi_attacher_image_tag }}
    - registry.k8s.io/sig-storage/csi-node-driver-registrar:{{ upcloud_csi_node_image_tag }}
    - registry.k8s.io/sig-storage/csi-provisioner:{{ upcloud_csi_provisioner_image_tag }}
    - registry.k8s.io/sig-storage/csi-resizer:{{ upcloud_csi_resizer_image_tag }}
- role: kubernetes-apps/csi_driver/vsphere
  when: vsphere_csi_enabled
  bare: "false"
  images:
    - "{{ gcr_image_repo }}/k8scsi/csi-resizer:{{ vsphere_csi_resizer_tag }}"
    - "{{ quay_image_repo }}/k8scsi/csi-attacher:{{ vsphere_csi_attacher_image_tag }}"
    - "{{ quay_image_repo }}/k8scsi/csi-node-driver-registrar:{{ vsphere_csi_node_driver_registrar_image_tag }}"
    - "{{ quay_image_repo }}/k8scsi/csi-provisioner:{{ vsphere_csi_provisioner_image_tag }}"
    - "{{ quay_image_repo }}/k8scsi/livenessprobe:{{ vsphere_csi_liveness_probe_image_tag }}"
- role: kubernetes-apps/csi_driver/vsphere
  when: vsphere_csi_enabled
  images:
    - "{{ kube_image_repo }}/sig-storage/csi-attacher:{{ vsphere_csi_attacher_image_tag }}"
    - "{{ kube_image_repo }}/sig-storage/csi-node-driver-registrar:{{ vsphere_csi_node_driver_registrar_image_tag }}"
    - "{{ kube_image_repo }}/sig-storage/csi-provisioner:{{ vsphere_csi_provisioner_image_tag }}"
    - "{{ kube_image_repo }}/sig-storage/csi-resizer:{{ vsphere_csi_resizer_tag }}"
    - "{{ kube_image_repo }}/sig-storage/csi-snapshotter:{{ vsphere_csi_snapshotter_image_tag }}"
    - "{{ kube_image_repo }}/sig-storage/livenessprobe:{{ vsphere_csi_liveness_probe_image_tag }}"
- role: kubernetes-apps/csi_driver/vsphere
  when: vsphere_csi_enabled
  bare: vsphere_csi_controller is version('v3.3.1', '>=')
  images:
    - "{{ kube_image_repo }}/csi-vsphere/driver:{{ vsphere_csi_controller }}"
    - "{{ kube_image_repo }}/csi-vsphere/driver:{{ vsphere_csi_driver_image_tag }}"
    - "{{ kube_image_repo }}/csi-vsphere/syncer:{{ vsphere_syncer_image_tag }}"
- role: kubernetes-apps/csi_driver/vsphere
  when: vsphere_csi_enabled
  bare: vsphere_csi_controller is version('v3.3.1', '<')
  images:
    - "{{ gcr_image_repo }}/cloud-provider-vsphere/csi/release/driver:{{ vsphere_csi_controller }}"
    - "{{ gcr_image_repo }}/cloud-provider-vsphere/csi/release/driver:{{ vsphere_csi_driver_image_tag }}"
    - "{{ gcr_image_repo }}/cloud-provider-vsphere/csi/release/syncer:{{ vsphere_syncer_image_tag }}"

# Cloud controllers.
- role: kubernetes-apps/cloud_controller/oci
  when: cloud_provider == 'oci'
  images: ["{{ oci_cloud_controller_pull_source }}:{{ oci_cloud_controller_version }}"]
- role: kubernetes-apps/cloud_controller/oci
  when: cloud_provider == 'oci'
  only: oci_cloud_controller_pull_source is undefined
  gap:
    id: fixed-url:oci-cloud-controller
    what: this release fetches Oracle's manifests from a fixed URL
    fix: change that with kubespray.patches and carry them under extra, then waive this
  ignore: &oracle ["https://raw.githubusercontent.com/oracle/"]
- role: kubernetes-apps/cluster_roles
  ignore: *oracle
- role: kubernetes-apps/external_cloud_controller/hcloud
  when: cloud_provider == 'external' and external_cloud_provider == 'hcloud'
  images: ["{{ docker_image_repo }}/hetznercloud/hcloud-cloud-controller-manager:{{ external_hcloud_cloud.controller_image_tag }}"]
- role: kubernetes-apps/external_cloud_controller/huaweicloud
  when: cloud_provider == 'external' and external_cloud_provider == 'huaweicloud'
  images:
    - "{{ external_huawei_cloud_controller_image_repo }}/k8s-cloudprovider/huawei-cloud-controller-manager:{{ external_huawei_cloud_controller_image_tag }}"
- role: kubernetes-apps/external_cloud_controller/oci
  when: cloud_provider == 'external' and external_cloud_provider == 'oci'
  images: ["{{ external_oracle_cloud_controller_image_repo }}:{{ external_oracle_cloud_controller_image_tag }}"]
- role: kubernetes-apps/external_cloud_controller/openstack
  when: &openstack cloud_provider == 'external' and external_cloud_provider == 'openstack'
  images: ["{{ external_openstack_cloud_controller_image_repo }}:{{ external_openstack_cloud_controller_image_tag }}"]
- role: kubernetes-apps/external_cloud_controller/openstack
  when: *openstack
  bare: external_openstack_cloud_controller_image_repo is undefined
  images: ["{{ docker_image_repo }}/k8scloudprovider/openstack-cloud-controller-manager:{{ external_openstack_cloud_controller_image_tag }}"]
- role: kubernetes-apps/external_cloud_controller/vsphere
  when: &vsphere cloud_provider == 'external' and external_cloud_provider == 'vsphere'
  bare: external_vsphere_cloud_controller_image_tag != 'latest'
  images: ["{{ kube_image_repo }}/cloud-pv-vsphere/cloud-provider-vsphere:{{ external_vsphere_cloud_controller_image_tag }}"]
- role: kubernetes-apps/external_cloud_controller/vsphere
  when: *vsphere
  bare: external_vsphere_cloud_controller_image_tag == 'latest'
  images: ["{{ gcr_image_repo }}/cloud-provider-vsphere/cpi/release/manager:{{ external_vsphere_cloud_controller_image_tag }}"]

# Package repositories, which the overrides replace or switch off, and systems that a spec cannot name.
- role: network_plugin/calico
  when: kube_network_plugin == 'calico' and calico_wireguard_enabled
  only: >-
    ansible_os_family == 'RedHat' and ansible_distribution != 'Fedora' and ansible_distribution_major_version | int < 9
    and 'copr.fedorainfracloud.org' in calico_wireguard_repo | default('copr.fedorainfracloud.org')
  gap:
    id: wireguard-repository
    what: before EL 9, Calico's WireGuard adds a repository on copr.fedorainfracloud.org
    fix: set calico_wireguard_repo to a copy inside the gap
  ignore: ["https://download.copr.fedorainfracloud.org/results/jdoss/"]
- role: bootstrap_os
  ignore: &bootstrap
    - http://download.fedoraproject.org/pub/epel/
    - http://mirror.centos.org/
    - http://vault.centos.org/
    - http://yum.oracle.com/
    - https://yum.oracle.com/
    - https://mirrors.openeuler.org/
    - https://downloads.python.org/pypy/ # For Flatcar and CoreOS, which hostgaps.go looks for.
    - https://bitbucket.org/pypy/
    - https://bitbucket.org/squeaky/portable-pypy/
- role: bootstrap-os
  ignore: *bootstrap
- role: container-engine/docker
  ignore: ["http://archive.debian.org/debian"]
- role: container-engine/docker-storage
  when: docker_container_storage_setup
  only: "'//github.com/' in docker_container_storage_setup_repository | default('//github.com/')"
  gap:
    id: git-clone:docker-storage
    what: docker_container_storage_setup clones with git, which a site does not serve
    fix: set docker_container_storage_setup_repository to a clone inside the gap
  ignore: ["https://github.com/projectatomic/container-storage-setup.git"]
- role: system_packages
  ignore: &backports ["http://deb."] # Debian 10 alone.
- role: kubernetes/preinstall
  ignore: *backports

# Only for rkt, and for an upgrade from Calico 2.
- role: etcd
  ignore: &rkt ["https://quay.io/aci-signing-key", "https://coreos.com/dist/pubkeys/"]
- role: kubernetes/node
  ignore: *rkt
- role: network_plugin/calico
  ignore: ["{{ calico_upgrade_url }}", "https://github.com/projectcalico/calico-upgrade/"]

# kubeadm's own image, and a switch that only looks like one.
- role: kubernetes/node
  ignore: ["{{ kube_proxy_image_repo }}:{{ kube_version }}"]
- role: kubernetes/master
  ignore: &hyperkube ["{{ kubeadm_use_hyperkube_image }}"]
- role: download
  ignore: *hyperkube

# The download loop itself.
- role: download
  ignore: ["{{ download.url }}", "{{ item.value.url }}", "{{ mirror }}", "{{ valid_mirror_urls | random }}"]
