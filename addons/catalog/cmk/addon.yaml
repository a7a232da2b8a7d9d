name: cmk
version: v1.5.2
description: Intel's CPU Manager for Kubernetes, which pins workloads to cores
retired: Intel has discontinued it, and it uses APIs that Kubernetes 1.22 removed
kubernetes: ">=1.9 <1.22"
unpublished:
  - cmk:${version}
manifests:
  - https://raw.githubusercontent.com/intel/CPU-Manager-for-Kubernetes/${version}/resources/authorization/cmk-namespace.yaml
  - https://raw.githubusercontent.com/intel/CPU-Manager-for-Kubernetes/${version}/resources/authorization/cmk-serviceaccount.yaml
  - https://raw.githubusercontent.com/intel/CPU-Manager-for-Kubernetes/${version}/resources/authorization/cmk-rbac-rules.yaml
hooks:
  # Upstream's manifest of this pod has made-up names for the nodes.
  post: |
    kubectl --namespace cmk-namespace get pod cluster-init >/dev/null 2>&1 ||
      kubectl --namespace cmk-namespace run cluster-init --image cmk:${version} --restart Never \
        --overrides '{"apiVersion": "v1", "spec": {"serviceAccountName": "cmk-serviceaccount"}}' --command -- \
        /cmk/cmk.py cluster-init --all-hosts --cmk-img=cmk:${version} --saname=cmk-serviceaccount --namespace=cmk-namespace
check: kubectl --namespace cmk-namespace get pod cluster-init --output 'jsonpath={.status.phase}' | grep -qx Succeeded
