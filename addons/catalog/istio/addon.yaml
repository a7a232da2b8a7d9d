name: istio
version: 1.31.0
description: The control plane of the Istio service mesh, for sidecars
kubernetes: ">=1.32"
assert:
  - that: container_manager != 'docker'
    otherwise: the sidecar's image is named only when a pod starts, too late to be renamed for Docker; use containerd or CRI-O
charts:
  - repo: https://blob.istio.io/istio-release/charts
    name: base
    version: ${version}
    release: istio-base
    namespace: istio-system
  - repo: https://blob.istio.io/istio-release/charts
    name: istiod
    version: ${version}
    namespace: istio-system
    # The default differs between releases, and the sidecar below has to match it.
    values:
      global:
        hub: docker.io/istio
        tag: ${version}
# The injector puts this name together, so no manifest has it.
images:
  - docker.io/istio/proxyv2:${version}
imageValues: [global.hub, global.tag, global.variant, global.proxy.image, global.proxy_init.image]
