name: ovn4nfv
version: v6.0.0
description: Nodus, once OVN4NFV, a pod network on OVN with service function chains
retired: its last commit is of August 2022, and its instructions are for Kubernetes 1.23 on amd64
# Its operator tolerates only the control plane's old taint, which kubeadm drops in 1.25.
kubernetes: ">=1.19 <1.25"
assert:
  - that: kube_network_plugin == 'cni'
    otherwise: "it is the cluster's pod network; set `kube_network_plugin: cni`"
kustomize: cert-manager
manifests:
  - https://raw.githubusercontent.com/akraino-edge-stack/icn-nodus/${version}/deploy/ovn-daemonset.yaml
  - https://raw.githubusercontent.com/akraino-edge-stack/icn-nodus/${version}/deploy/ovn4nfv-k8s-plugin.yaml
hooks:
  # OVN's databases run on the node with this label.
  pre: |
    label=ovn4nfv-k8s-plugin=ovn-control-plane
    labelled=$(kubectl get nodes --selector "$label" --output name)
    [ -n "$labelled" ] || kubectl label "$(kubectl get nodes --output name | head -n 1)" "$label"
  uninstall: kubectl label nodes --all ovn4nfv-k8s-plugin-
