name: nfd
version: 0.19.0
description: Node Feature Discovery, which labels nodes by their hardware
kubernetes: ">=1.24"
assert:
  - that: not (node_feature_discovery_enabled | default(false) | bool)
    otherwise: kubespray installs an NFD of its own; turn node_feature_discovery_enabled off, or drop this addon
charts:
  - repo: oci://registry.k8s.io/nfd/charts
    name: node-feature-discovery
    version: ${version}
    release: nfd
    namespace: node-feature-discovery
check: kubectl get nodes --output 'jsonpath={.items[*].metadata.labels}' | grep -q feature.node.kubernetes.io/
