name: virtlet
version: v1.5.1
description: Virtual machines as pods, on nodes that have CRI Proxy and the label extraRuntime=virtlet
retired: its last commit is of December 2019, and its manifest uses an RBAC API that Kubernetes 1.22 removed
kubernetes: ">=1.9 <1.22"
manifests:
  - https://raw.githubusercontent.com/Mirantis/virtlet/${version}/deploy/data/virtlet-ds.yaml
replace:
  mirantis/virtlet: mirantis/virtlet:${version}
hooks:
  # The DaemonSet mounts this. Upstream's sample of it names disk images on the internet.
  pre: |
    kubectl --namespace kube-system get configmap virtlet-image-translations >/dev/null 2>&1 ||
      kubectl --namespace kube-system create configmap virtlet-image-translations
  uninstall: kubectl --namespace kube-system delete configmap virtlet-image-translations --ignore-not-found
