name: witness
description: A pod on every node, from an image that keeps its upstream name
manifests: daemonset.yaml
check: |
  image=$(kubectl --namespace witness get pods --output 'jsonpath={.items[0].spec.containers[0].image}')
  [ "$image" = docker.io/library/busybox:1.36.1 ]
