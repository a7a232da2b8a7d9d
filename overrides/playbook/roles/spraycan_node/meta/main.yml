---
galaxy_info:
  role_name: spraycan_node
  author: spraycan
  description: Make a node trust a spraycan site and take its packages from there
  license: Apache-2.0
  min_ansible_version: "2.15"
dependencies: []
