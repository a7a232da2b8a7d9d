name: prod
kubespray: {source: kubespray}
inventories: [hosts.ini]
vars: {kube_version: 1.35.4}
nodes: [{arch: amd64}, {arch: arm64}]
site: {arch: amd64}
controller: false
extra:
  files: ["https://example.org/a.tgz"]
  images: ["nginx:1.27", "quay.io/gone/a:1"]
exclude: [{ref: "quay.io/gone/*", reason: never pulled}]
external: [harbor.corp.example]
accept: [{ref: "https://example.org/a.tgz", checksum: "sha256:ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb", reason: upstream repacked it}]
upstreams: {docker.io: "https://nexus.example.org/hub"}
