# Nodus needs its certificates before there is a pod network, so it patches cert-manager onto the host's.
resources:
  - https://github.com/cert-manager/cert-manager/releases/download/v1.8.0/cert-manager.yaml
patchesStrategicMerge:
  - https://raw.githubusercontent.com/akraino-edge-stack/icn-nodus/v6.0.0/deploy/cert-manager/cert-manager-kustomize.yaml
