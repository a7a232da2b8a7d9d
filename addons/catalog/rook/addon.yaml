name: rook
version: v1.20.6
description: The Rook operator for Ceph storage, with its CSI drivers
kubernetes: ">=1.31 <=1.36"
# Upstream's cluster.yaml is left out, as it claims every empty disk of every node.
manifests:
  - https://raw.githubusercontent.com/rook/rook/${version}/deploy/examples/crds.yaml
  - https://raw.githubusercontent.com/rook/rook/${version}/deploy/examples/common.yaml
  - https://raw.githubusercontent.com/rook/rook/${version}/deploy/examples/csi-operator.yaml
  - https://raw.githubusercontent.com/rook/rook/${version}/deploy/examples/operator.yaml
# A CephCluster made inside the gap needs the Ceph image that this example names.
examples:
  - https://raw.githubusercontent.com/rook/rook/${version}/deploy/examples/cluster.yaml
packages: [lvm2]
