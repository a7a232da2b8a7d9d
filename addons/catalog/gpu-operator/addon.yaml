name: gpu-operator
version: v26.7.0
description: NVIDIA's GPU Operator, with the driver, the container toolkit and the device plugin
assert:
  - that: container_manager != 'docker'
    otherwise: the operator puts the names of its images together, too late to be renamed for Docker; use containerd or CRI-O
  - that: not (nvidia_accelerator_enabled | default(false) | bool)
    otherwise: kubespray installs a driver and a device plugin of its own; turn nvidia_accelerator_enabled off, or drop this addon
charts:
  - repo: https://helm.ngc.nvidia.com/nvidia
    name: gpu-operator
    version: ${version}
    namespace: gpu-operator
# helm waits only for the operator itself.
check: kubectl get clusterpolicies.nvidia.com cluster-policy --output 'jsonpath={.status.state}' | grep -qx ready
