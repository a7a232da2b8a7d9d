name: multus
version: v4.3.0
description: More than one network interface for a pod
assert:
  - that: not (kube_network_plugin_multus | default(false) | bool)
    otherwise: kubespray installs a Multus of its own; turn kube_network_plugin_multus off, or drop this addon
  - that: >-
      not (kube_network_plugin | default('') == 'cilium' or cilium_deploy_additionally | default(false) | bool)
      or not (cilium_cni_exclusive | default(true) | bool)
    otherwise: "Cilium would move Multus's configuration out of the way on each node; set `cilium_cni_exclusive: false`"
manifests:
  - https://raw.githubusercontent.com/k8snetworkplumbingwg/multus-cni/${version}/deployments/multus-daemonset-thick.yml
# Even a release's manifest names the build of the main branch.
replace:
  ghcr.io/k8snetworkplumbingwg/multus-cni:snapshot-thick: ghcr.io/k8snetworkplumbingwg/multus-cni:${version}-thick
check: kubectl get network-attachment-definitions --all-namespaces
