name: spegel
version: 0.8.1
description: Nodes pull images from each other first, and from the site only what none of them has
assert:
  - that: container_manager == 'containerd'
    otherwise: it works with containerd alone
  # The releases of kubespray that have containerd 2.2 do not pass that setting on to it.
  - that: not (containerd_discard_unpacked_layers | default(false) | bool) or (containerd_version | default('0')) is version('2.2.0', '>=')
    otherwise: "nodes have to keep layers to share them; set `containerd_discard_unpacked_layers: false`"
  - that: >-
      '${version}' is version('0.8.1', '<') or
      (containerd_version | default('2.2.0')) is version('2.2.0', '>=') and kube_version is version('1.34.0', '>=')
    otherwise: from 0.8.1 it needs containerd 2.2 and Kubernetes 1.34; raise those, or list the addon as `spegel@0.7.4`
charts:
  - repo: oci://ghcr.io/spegel-org/helm-charts
    name: spegel
    version: ${version}
    namespace: spegel
    values:
      spegel:
        # Spegel replaces containerd's mirrors. With these it keeps, after itself, the entry for
        # all registries, which is the site.
        mirroredRegistries: []
        prependExisting: true
