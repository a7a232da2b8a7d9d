# What kubespray needs changed on nodes that are containers in a user namespace.
#
#   why, not_shown  complete "because ..." and "so it did not show ..."
#   when            a condition on the user's own variables
#   set             Jinja expressions, which also see the user's own variables
#   replace         the same, for those variables that the user sets
#   only_in         the roles that see the new values. The others keep the user's, and so download the same.
#   extra           the variables need -e, as kubespray sets them above the inventory

- why: a container may not change the kernel's settings, swap or clock
  not_shown: host-wide sysctls, switching swap off, kernel modules and setting the time
  set:
    kubelet_feature_gates: >-
      (kubelet_feature_gates | default(kube_feature_gates | default([]), true))
      | reject('match', 'KubeletInUserNamespace=') | list + ['KubeletInUserNamespace=true']
    kubelet_protect_kernel_defaults: "false"
    kubelet_fail_swap_on: "false"
    kubelet_swap_behavior: "'NoSwap'"
    kube_proxy_conntrack_max_per_core: "0"
    kube_proxy_conntrack_min: "0"
    kube_proxy_conntrack_tcp_close_wait_timeout: "'0s'"
    kube_proxy_conntrack_tcp_established_timeout: "'0s'"
  replace:
    additional_sysctl: "[]"
    ntp_force_sync_immediately: "false"
  extra:
    sysctl_minimum_values: "{}"

- why: the nodes share this host's kernel, processors, memory and disk
  not_shown: kubeadm's checks of the machine, reserved resources and eviction
  set:
    kubeadm_ignore_preflight_errors: >-
      ['all'] if 'all' in kubeadm_ignore_preflight_errors | default([]) else
      (kubeadm_ignore_preflight_errors | default([]) + ['SystemVerification', 'NumCPU', 'Mem']) | unique | list
    kubelet_fail_cgroup_v1: "false"
    kubelet_image_gc_high_threshold: "100"
    eviction_hard: "{'memory.available': '100Mi'}"
  replace:
    kubelet_systemd_hardening: "false"
    kubelet_cpu_manager_policy: "'none'"
    kube_reserved: "false"
    kube_cpu_reserved: "'0'"
    kube_memory_reserved: "'0'"
    system_reserved: "false"
    system_cpu_reserved: "'0'"
    system_memory_reserved: "'0'"
    kubelet_enforce_node_allocatable: "'pods'"

- why: a container may not load AppArmor profiles, or raise its limits
  not_shown: AppArmor, and the runtime's limits
  when: container_manager | default('') == 'containerd'
  set:
    containerd_disable_apparmor: "true"
    containerd_extra_runtime_args: >-
      containerd_extra_runtime_args | default({}) | combine({'restrict_oom_score_adj': true})
    containerd_base_runtime_spec_rlimit_nofile: >-
      [containerd_base_runtime_spec_rlimit_nofile | default(65535) | int, sandbox.open_files] | min

- why: IPVS and nftables need kernel modules
  not_shown: kube-proxy in the inventory's mode
  when: kube_proxy_mode | default('iptables') != 'iptables'
  only_in: [kubernetes/node, kubernetes/control-plane, kubernetes/master]
  set:
    kube_proxy_mode: "'iptables'"

- why: NodeLocal DNS needs a kernel module, so it is installed, but nodes and pods ask CoreDNS
  not_shown: NodeLocal DNS at work
  when: enable_nodelocaldns | default(false) | bool
  only_in: [kubernetes/preinstall, kubernetes/node, kubernetes/control-plane, kubernetes/master]
  set:
    enable_nodelocaldns: "false"

- why: CoreDNS must not find its own address in the node's resolv.conf
  not_shown: the node's own resolver
  extra:
    kube_resolv_conf: sandbox.resolv_conf

- why: the nodes are on one link, and a tunnel needs a kernel module
  not_shown: kube-router's overlay and its service proxy
  when: kube_network_plugin | default('') == 'kube-router'
  replace:
    kube_router_run_service_proxy: "false"
  set:
    kube_router_extra_args: >-
      kube_router_extra_args | default([]) | reject('match', '--enable-overlay') | list + ['--enable-overlay=false']

- why: >-
    the network plugin's pods cannot run in a user namespace, so it is installed,
    but a bridge and kube-proxy carry the traffic
  not_shown: the network plugin at work
  when: sandbox.bridged
  set:
    kubeadm_init_phases_skip: >-
      kubeadm_init_phases_skip | default([]) | reject('equalto', 'addon/kube-proxy') | list

- why: the bridge needs the standard CNI plugins
  when: kube_network_plugin | default('') == 'none'
  set:
    kube_network_plugin: "'cni'"

- why: Cilium's agent never becomes ready, and its operator would keep all pods waiting for it
  when: kube_network_plugin | default('') == 'cilium' or cilium_deploy_additionally | default(false) | bool
  set:
    cilium_rolling_restart_wait_retries_count: "1"
    cilium_rolling_restart_wait_retries_delay_seconds: "1"
    cilium_extra_values: >-
      cilium_extra_values | default({})
      | combine({'operator': {'setNodeTaints': false, 'unmanagedPodWatcher': {'restart': false}}}, recursive=true)

- why: no cloud is there to initialize a node
  not_shown: the cloud controller at work
  when: cloud_provider | default('') == 'external'
  only_in: [kubernetes/node]
  set:
    cloud_provider: "''"

- why: the site's container has no rsync, so each node fetches its own files and images
  not_shown: copying downloads from one host to the others
  when: download_run_once | default(false) | bool and not download_localhost | default(false) | bool
  set:
    download_run_once: "false"
