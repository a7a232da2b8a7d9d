# Operators that keep the names of images in their binary, or put them together there.
#
# name      the subject of its gap, operator-images:NAME
# source    the project's repository, and the files in it from which the row was read
# image     matches the name of the operator's own image, with its registry and without its tag
# settings  its keys, variables and flags that change images
# blank     a value that stands for none in its objects
# versions  values for its tags, which are written without "v"; defaults hold for every tag
# aliases   texts that stand for {name} in images
# operands  rules, each for the objects of some kinds:
#   assumed   if the plan has no such object, the rule applies to an empty one, as one is made later
#   when      all these values must match
#   unless    none of these may match
#   replaces  paths in the object whose images do not run as they are written
#   images    what runs; a {name} with no value makes a gap, and {a|b|'text'} is the first that has one, perhaps ''
#
# A name is a field such as spec.version or Installation.spec.registry, a setting, a value of versions or defaults,
# or one of these: tag and prefix of the operator's own image, the object's kind, found for the replaced image, and
# os for each system of the nodes. A list or mapping that is not empty reads as "true".
# Matches are regular expressions.

- name: cilium
  source: cilium/cilium operator/pkg/ztunnel/ztunnel-daemonset.yaml
  image: .*/cilium/operator(-\w+)?
  settings: [enable-ztunnel]
  operands:
    # From 1.19.3 on the chart has this DaemonSet, though the operator may still create one.
    - assumed: true
      when: {enable-ztunnel: "true", tag: 'v1\.19\.[0-2]'}
      images: ["docker.io/istio/ztunnel:{ztunnel}"]
  versions:
    1.19.0 1.19.1: {ztunnel: 1.28.0-distroless}

- name: cloudnative-pg
  source: cloudnative-pg/cloudnative-pg pkg/versions/versions.go pkg/specs/pgbouncer
  image: .*/cloudnative-pg
  settings: [POSTGRES_IMAGE_NAME, PGBOUNCER_IMAGE_NAME]
  operands:
    - kinds: [Cluster.postgresql.cnpg.io]
      assumed: true
      unless: {spec.imageName: .+, spec.imageCatalogRef: .+, POSTGRES_IMAGE_NAME: .+}
      images: ["ghcr.io/cloudnative-pg/postgresql:{postgresql}"]
    - kinds: [Pooler.postgresql.cnpg.io]
      assumed: true
      unless: {spec.pgbouncer.image: .+, spec.pgbouncer.imageCatalogRef: .+, PGBOUNCER_IMAGE_NAME: .+}
      images: ["ghcr.io/cloudnative-pg/pgbouncer:{pgbouncer}"]
  versions:
    1.24.0: {postgresql: "16.4", pgbouncer: 1.23.0}
    1.24.1: {postgresql: "17.0", pgbouncer: 1.23.0}
    1.24.2 1.25.0: {postgresql: "17.2", pgbouncer: 1.23.0}
    1.24.3 1.25.1: {postgresql: "17.4", pgbouncer: 1.24.0}
    1.24.4 1.25.2 1.25.3 1.26.0 1.26.1 1.27.0: {postgresql: "17.5", pgbouncer: 1.24.1}
    1.25.4 1.26.2 1.27.1: {postgresql: "18.0-system-trixie", pgbouncer: 1.24.1}
    1.26.3 1.27.2 1.27.3 1.28.0 1.28.1: {postgresql: "18.1-system-trixie", pgbouncer: 1.25.1}
    1.27.4 1.28.2 1.28.3 1.29.0 1.29.1: {postgresql: "18.3-system-trixie", pgbouncer: 1.25.1}
    1.28.4 1.29.2 1.30.0: {postgresql: "18.4-system-trixie", pgbouncer: 1.25.1}

- name: eck
  source: elastic/cloud-on-k8s pkg/controller/common/container/container.go
  image: .*/eck-operator(-ubi|-fips)*
  settings: [container-registry, container-repository, container-suffix, ubi-only]
  aliases:
    registry: "{container-registry|'docker.elastic.co'}"
    end: "{container-suffix|''}:{spec.version}"
  operands:
    - kinds: [Elasticsearch.elasticsearch.k8s.elastic.co]
      assumed: true
      unless: &ownImage {spec.image: .+}
      images: ["{registry}/{container-repository|'elasticsearch'}/elasticsearch{end}"]
    - kinds: [Kibana.kibana.k8s.elastic.co]
      unless: *ownImage
      images: ["{registry}/{container-repository|'kibana'}/kibana{end}"]
    - kinds: [ApmServer.apm.k8s.elastic.co]
      unless: *ownImage
      images: ["{registry}/{container-repository|'apm'}/apm-server{end}"]
    - kinds: [Logstash.logstash.k8s.elastic.co]
      unless: *ownImage
      images: ["{registry}/{container-repository|'logstash'}/logstash{end}"]
    - kinds: [EnterpriseSearch.enterprisesearch.k8s.elastic.co]
      unless: *ownImage
      images: ["{registry}/{container-repository|'enterprise-search'}/enterprise-search{end}"]
    - kinds: [ElasticMapsServer.maps.k8s.elastic.co]
      unless: *ownImage
      images: ["{registry}/{container-repository|'elastic-maps-service'}/elastic-maps-server{end}"]
    - kinds: [Beat.beat.k8s.elastic.co]
      unless: *ownImage
      images: ["{registry}/{container-repository|'beats'}/{spec.type}{end}"]
    - kinds: [Agent.agent.k8s.elastic.co]
      when: {spec.version: '[0-8]\..*'}
      unless: *ownImage
      images: ["{registry}/{container-repository|'beats'}/elastic-agent{end}"]
    - kinds: [Agent.agent.k8s.elastic.co]
      when: {spec.version: '(9|\d\d)\..*'}
      unless: *ownImage
      images: ["{registry}/{container-repository|'elastic-agent'}/elastic-agent{end}"]
    - kinds: &monitored [Elasticsearch.elasticsearch.k8s.elastic.co, Kibana.kibana.k8s.elastic.co]
      when: {spec.monitoring.metrics: .+}
      images: ["{registry}/{container-repository|'beats'}/metricbeat{end}"]
    - kinds: *monitored
      when: {spec.monitoring.logs: .+}
      images: ["{registry}/{container-repository|'beats'}/filebeat{end}"]
    - kinds: [Elasticsearch.elasticsearch.k8s.elastic.co]
      when: {ubi-only: "true"}
      unless: {spec.image: .+}
      images: ["{registry}/{each image, as built on UBI}"]

- name: envoy-gateway
  source: envoyproxy/gateway api/v1alpha1/shared_types.go
  image: .*/envoyproxy/gateway
  operands:
    - assumed: true
      images: ["docker.io/envoyproxy/envoy:distroless-{envoy}"]
  versions:
    1.5.0: {envoy: v1.35.0}
    1.5.1 1.5.2 1.5.3: {envoy: v1.35.3}
    1.5.4 1.5.5: {envoy: v1.35.6}
    1.5.6: {envoy: v1.35.7}
    1.5.7 1.5.8 1.5.9: {envoy: v1.35.8}
    1.6.0: {envoy: v1.36.2}
    1.6.1 1.6.2: {envoy: v1.36.3}
    1.6.3 1.6.4: {envoy: v1.36.4}
    1.6.5: {envoy: v1.36.5}
    1.6.6 1.6.7: {envoy: v1.36.6}
    1.7.0: {envoy: v1.37.0}
    1.7.1: {envoy: v1.37.1}
    1.7.2 1.7.3: {envoy: v1.37.2}
    1.7.4: {envoy: v1.37.3}
    1.7.5: {envoy: v1.37.5}
    1.8.0: {envoy: v1.38.0}
    1.8.1: {envoy: v1.38.1}
    1.8.2 1.8.3: {envoy: v1.38.3}
    1.9.0: {envoy: v1.39.0}

- name: gpu-operator
  source: NVIDIA/gpu-operator controllers/object_controls.go controllers/state_manager.go
  image: .*/gpu-operator
  operands:
    # What loads a kernel module has an image for each system.
    - kinds: &drivers [ClusterPolicy.nvidia.com, NVIDIADriver.nvidia.com]
      replaces: [spec.gds, spec.gdrcopy, spec.vgpuManager]
      unless: {found: ".*sha256:.*"}
      images: ["{found}-{os}"]
    - kinds: *drivers
      replaces: [spec.driver, spec]
      unless: {found: ".*sha256:.*", spec.driver.usePrecompiled: "true", spec.usePrecompiled: "true", os: rhel.*}
      images: ["{found}-{os}"]
    - kinds: *drivers
      replaces: [spec.driver, spec]
      when: {os: rhel.*}
      unless:
        found: ".*sha256:.*"
        spec.driver.usePrecompiled: "true"
        spec.usePrecompiled: "true"
        tag: &withMinor 'v(1|2[0-5]|26\.[0-6])\..*'
      images: ["{found}-{os}"]
    - kinds: *drivers
      replaces: [spec.driver, spec]
      when: {os: rhel.*, tag: *withMinor}
      unless: {found: ".*sha256:.*"}
      images: ["{found}-{os}.{minor release}"]
    - kinds: [ClusterPolicy.nvidia.com]
      replaces: [spec.driver]
      when: {spec.driver.usePrecompiled: "true"}
      images: ["{found}-{kernel}-{os}"]
    - kinds: [NVIDIADriver.nvidia.com]
      replaces: [spec]
      when: {spec.usePrecompiled: "true"}
      images: ["{found}-{kernel}-{os}"]
    # These are on by default, and run only for virtual machines.
    - kinds: [ClusterPolicy.nvidia.com]
      replaces:
        - spec.vfioManager
        - spec.vfioManager.driverManager
        - spec.vgpuDeviceManager
        - spec.sandboxDevicePlugin
        - spec.kataSandboxDevicePlugin
        - spec.ccManager
      unless: {spec.sandboxWorkloads.enabled: "true"}

- name: grafana-operator
  source: grafana/grafana-operator controllers/config/operator_constants.go
  image: .*/grafana-operator
  operands:
    - kinds: [Grafana.grafana.integreatly.org]
      assumed: true
      unless: {spec.version: ".*[:/@].*", spec.external: .+}
      images: ["docker.io/grafana/grafana:{spec.version|grafana}"]
  versions:
    5.17.0 5.17.1 5.18.0: {grafana: 11.3.0}
    5.19.0 5.19.1 5.19.2 5.19.3 5.19.4 5.20.0: {grafana: 12.1.0}
    5.21.0 5.21.1 5.21.2 5.21.3 5.21.4: {grafana: 12.3.0}
    5.22.0: {grafana: 12.3.3}
    5.22.1 5.22.2: {grafana: 12.4.1}
    5.23.0 5.24.0: {grafana: 13.0.1}

- name: istio
  source: istio/istio manifests/charts/istio-control/istio-discovery/files/injection-template.yaml
  image: .*/istio(-release|\.io/release)?/pilot
  operands:
    - assumed: true
      images: ["{prefix}/proxyv2:{tag}"]

- name: kiali
  source: kiali/helm-charts kiali-operator/crds/crds.yaml
  image: .*/kiali-operator
  operands:
    - kinds: [Kiali.kiali.io]
      assumed: true
      unless: {spec.version: v.*, spec.deployment.image_version: operator_version|lastrelease}
      images: ["{spec.deployment.image_name|'quay.io/kiali/kiali'}:{spec.deployment.image_version|tag}"]
    - kinds: [Kiali.kiali.io]
      when: {spec.deployment.image_version: operator_version}
      images: ["{spec.deployment.image_name|'quay.io/kiali/kiali'}:{tag}"]
    - kinds: [Kiali.kiali.io]
      when: {spec.version: v.*}
      images: ["quay.io/kiali/kiali:{release}"]
    - kinds: [Kiali.kiali.io]
      when: {spec.deployment.image_version: lastrelease}
      images: ["quay.io/kiali/kiali:{release}"]

- name: minio
  source: minio/operator pkg/apis/minio.min.io/v2/constants.go pkg/resources/statefulsets/minio-sidecar.go
  image: .*/minio/operator
  settings: [OPERATOR_SIDECAR_IMAGE]
  operands:
    - kinds: [Tenant.minio.min.io]
      assumed: true
      unless: {OPERATOR_SIDECAR_IMAGE: .+}
      images: ["quay.io/minio/operator-sidecar:{sidecar}"]
    - kinds: [Tenant.minio.min.io]
      assumed: true
      unless: {spec.image: .+}
      images: ["minio/minio:{minio}"]
  versions:
    7.0.0: {sidecar: v7.0.0, minio: "RELEASE.2024-11-07T00-52-20Z"}
    7.0.1: {sidecar: v7.0.1, minio: "RELEASE.2025-03-12T18-04-18Z"}
    7.1.0 7.1.1: {sidecar: v7.0.1, minio: "RELEASE.2025-04-08T15-41-24Z"}

- name: opentelemetry-operator
  source: open-telemetry/opentelemetry-operator internal/config/config.go
  image: .*/opentelemetry-operator
  settings: [collector-image, target-allocator-image, operator-opamp-bridge-image]
  aliases:
    otel: ghcr.io/open-telemetry
  operands:
    - kinds: [OpenTelemetryCollector.opentelemetry.io]
      assumed: true
      unless: {spec.image: .+, collector-image: .+}
      images: ["{otel}/opentelemetry-collector-releases/opentelemetry-collector:{version}"]
    - kinds: [OpenTelemetryCollector.opentelemetry.io]
      when: {spec.targetAllocator.enabled: "true"}
      unless: {spec.targetAllocator.image: .+, target-allocator-image: .+}
      images: ["{otel}/opentelemetry-operator/target-allocator:{version}"]
    - kinds: [TargetAllocator.opentelemetry.io]
      unless: {spec.image: .+, target-allocator-image: .+}
      images: ["{otel}/opentelemetry-operator/target-allocator:{version}"]
    - kinds: [OpAMPBridge.opentelemetry.io]
      unless: {spec.image: .+, operator-opamp-bridge-image: .+}
      images: ["{otel}/opentelemetry-operator/operator-opamp-bridge:{version}"]
    - kinds: [Instrumentation.opentelemetry.io]
      unless: {spec.java.image: .+, spec.nodejs.image: .+, spec.python.image: .+, spec.dotnet.image: .+}
      images: ["{otel}/opentelemetry-operator/autoinstrumentation-{language}:{version}"]

- name: prometheus-operator
  source: prometheus-operator/prometheus-operator pkg/operator/defaults.go
  image: .*/prometheus-operator
  settings: [prometheus-default-base-image, alertmanager-default-base-image, thanos-default-base-image]
  defaults:
    prometheus-default-base-image: quay.io/prometheus/prometheus
    alertmanager-default-base-image: quay.io/prometheus/alertmanager
  operands:
    - kinds: [Prometheus.monitoring.coreos.com, PrometheusAgent.monitoring.coreos.com]
      assumed: true
      unless: {spec.image: .+, prometheus-default-base-image: ".*:[^/]*"}
      images: ["{spec.baseImage|prometheus-default-base-image}:{spec.tag|spec.version|prometheus}"]
    - kinds: [Alertmanager.monitoring.coreos.com]
      unless: {spec.image: .+, alertmanager-default-base-image: ".*:[^/]*"}
      images: ["{spec.baseImage|alertmanager-default-base-image}:{spec.tag|spec.version|alertmanager}"]
    - kinds: [ThanosRuler.monitoring.coreos.com]
      unless: {spec.image: .+, thanos-default-base-image: ".*:[^/]*"}
      images: ["quay.io/thanos/thanos:{spec.version}"]
    - kinds: [Prometheus.monitoring.coreos.com]
      when: {spec.thanos: .+}
      unless: {spec.thanos.image: .+, thanos-default-base-image: ".*:[^/]*"}
      images: ["quay.io/thanos/thanos:{spec.thanos.version}"]
  versions:
    0.82.0 0.82.1 0.82.2: {prometheus: v3.2.1, alertmanager: v0.28.1}
    0.83.0: {prometheus: v3.4.0, alertmanager: v0.28.1}
    0.84.0 0.84.1: {prometheus: v3.4.2, alertmanager: v0.28.1}
    0.85.0: {prometheus: v3.5.0, alertmanager: v0.28.1}
    0.86.0 0.86.1 0.86.2: {prometheus: v3.6.0, alertmanager: v0.28.1}
    0.87.0 0.87.1: {prometheus: v3.7.3, alertmanager: v0.29.0}
    0.88.0 0.88.1: {prometheus: v3.9.1, alertmanager: v0.30.0}
    0.89.0: {prometheus: v3.9.1, alertmanager: v0.31.0}
    0.90.0 0.90.1: {prometheus: v3.10.0, alertmanager: v0.31.1}
    0.91.0: {prometheus: v3.11.3, alertmanager: v0.32.1}
    0.92.0 0.92.1: {prometheus: v3.12.0, alertmanager: v0.33.0}
    0.93.0: {prometheus: v3.13.1, alertmanager: v0.33.1}

- name: rabbitmq
  source: rabbitmq/cluster-operator main.go cmd/main.go
  image: .*/rabbitmq(operator)?/cluster-operator
  settings: [DEFAULT_RABBITMQ_IMAGE]
  operands:
    - kinds: [RabbitmqCluster.rabbitmq.com]
      assumed: true
      unless: {spec.image: .+, DEFAULT_RABBITMQ_IMAGE: .+}
      images: ["rabbitmq:{rabbitmq}-management"]
  versions:
    2.12.0 2.12.1: {rabbitmq: 4.0.5}
    2.13.0 2.14.0: {rabbitmq: 4.1.0}
    2.15.0 2.16.0: {rabbitmq: 4.1.1}
    2.16.1 2.17.0 2.17.1 2.17.2 2.18.0 2.19.0 2.19.1 2.19.2 2.20.0 2.20.1: {rabbitmq: 4.1.3}
    2.21.0 2.21.1 2.22.0 2.22.1 2.22.2 2.22.3: {rabbitmq: 4.2.6}

- name: tigera
  source: tigera/operator config/calico_versions.yml pkg/components
  image: .*/tigera/operator
  blank: UseDefault
  defaults: {registry: quay.io}
  aliases:
    at: "{Installation.spec.registry|registry}/\
      {Installation.spec.imagePath|'calico'}/{Installation.spec.imagePrefix|''}"
  operands:
    - kinds: &installation [Installation.operator.tigera.io]
      assumed: true
      images: ["{at}node:{calico}", "{at}typha:{calico}", "{at}kube-controllers:{calico}"]
    - kinds: *installation
      assumed: true
      when: {spec.cni.type: "|Calico"}
      images: ["{at}cni:{calico}"]
    - kinds: *installation
      assumed: true
      unless: {spec.flexVolumePath: None}
      images: ["{at}pod2daemon-flexvol:{calico}"]
    - kinds: *installation
      assumed: true
      unless: {spec.kubeletVolumePluginPath: None}
      images: ["{at}csi:{calico}", "{at}node-driver-registrar:{calico}"]
    - kinds: *installation
      when: {spec.certificateManagement: .+}
      images: ["{at}key-cert-provisioner:{calico}"]
    - kinds: *installation
      when: {spec.variant: .*Enterprise}
      images: ["quay.io/tigera/{each image of Calico Enterprise}"]
    - kinds: *installation
      when: {spec.fipsMode: Enabled}
      images: ["{at}{each image}:{calico}-fips"]
    - kinds: [APIServer.operator.tigera.io]
      images: ["{at}apiserver:{calico}"]
    - kinds: [Goldmane.operator.tigera.io]
      images: ["{at}goldmane:{calico}"]
    - kinds: [Whisker.operator.tigera.io]
      images: ["{at}whisker:{calico}", "{at}whisker-backend:{calico}"]
    - kinds: [GatewayAPI.operator.tigera.io]
      images: ["{at}envoy-gateway:{calico}", "{at}envoy-proxy:{calico}", "{at}envoy-ratelimit:{calico}"]
  versions:
    1.34.0 1.34.1 1.34.2: {calico: v3.28.0, registry: docker.io}
    1.34.3 1.34.4: {calico: v3.28.1, registry: docker.io}
    1.34.5 1.34.6 1.34.7: {calico: v3.28.2, registry: docker.io}
    1.34.8 1.34.9: {calico: v3.28.3, registry: docker.io}
    1.34.10 1.34.11 1.34.12: {calico: v3.28.4, registry: docker.io}
    1.34.13 1.34.14: {calico: v3.28.5, registry: docker.io}
    1.36.0 1.36.1: {calico: v3.29.0, registry: docker.io}
    1.36.2 1.36.3 1.36.4: {calico: v3.29.1, registry: docker.io}
    1.36.5 1.36.6: {calico: v3.29.2, registry: docker.io}
    1.36.7 1.36.8: {calico: v3.29.3, registry: docker.io}
    1.36.9 1.36.10 1.36.11: {calico: v3.29.4, registry: docker.io}
    1.36.12 1.36.13: {calico: v3.29.5, registry: docker.io}
    1.36.14 1.36.15: {calico: v3.29.6, registry: docker.io}
    1.36.16: {calico: v3.29.7, registry: docker.io}
    1.38.0: {calico: v3.30.0, registry: docker.io}
    1.38.1 1.38.2: {calico: v3.30.1, registry: docker.io}
    1.38.3 1.38.4 1.38.5: {calico: v3.30.2, registry: docker.io}
    1.38.6: {calico: v3.30.3, registry: docker.io}
    1.38.7 1.38.8: {calico: v3.30.4}
    1.38.9 1.38.10: {calico: v3.30.5}
    1.38.11 1.38.12: {calico: v3.30.6}
    1.38.13 1.38.14 1.38.15 1.38.16: {calico: v3.30.7}
    1.40.0: {calico: v3.31.0}
    1.40.1: {calico: v3.31.1}
    1.40.2: {calico: v3.31.2}
    1.40.3 1.40.4 1.40.5 1.40.6: {calico: v3.31.3}
    1.40.7: {calico: v3.31.4}
    1.40.8 1.40.9 1.40.10 1.40.11 1.40.12: {calico: v3.31.5}
    1.40.13 1.40.14: {calico: v3.31.6}
    1.40.15: {calico: v3.31.7}
    1.42.0 1.42.1 1.42.2: {calico: v3.32.0}
    1.42.3 1.42.4: {calico: v3.32.1}

- name: trident
  source: NetApp/trident config/config.go
  image: .*/trident-operator
  aliases:
    at: "{spec.imageRegistry|'registry.k8s.io/sig-storage'}"
  operands:
    - kinds: [TridentOrchestrator.trident.netapp.io]
      assumed: true
      images:
        - "{at}/csi-provisioner:{provisioner}"
        - "{at}/csi-attacher:{attacher}"
        - "{at}/csi-resizer:{resizer}"
        - "{at}/csi-snapshotter:{snapshotter}"
        - "{at}/csi-node-driver-registrar:{registrar}"
    - kinds: [TridentOrchestrator.trident.netapp.io]
      assumed: true
      unless: {spec.tridentImage: .+}
      images: ["{prefix}/trident:{tag}"]
  versions:
    25.02.0 25.02.1: {provisioner: v5.2.0, attacher: v4.8.0, resizer: v1.13.1, snapshotter: v8.2.0, registrar: v2.13.0}
    25.06.0 25.06.1 25.06.2 25.06.3:
      {provisioner: v5.2.0, attacher: v4.8.1, resizer: v1.13.2, snapshotter: v8.2.1, registrar: v2.13.0}
    25.10.0: {provisioner: v5.3.0, attacher: v4.10.0, resizer: v1.14.0, snapshotter: v8.3.0, registrar: v2.15.0}
    26.02.0: {provisioner: v6.1.0, attacher: v4.10.0, resizer: v2.0.0, snapshotter: v8.5.0, registrar: v2.15.0}
    26.02.1: {provisioner: v6.2.0, attacher: v4.11.0, resizer: v2.1.0, snapshotter: v8.5.0, registrar: v2.16.0}
    26.06.0: {provisioner: v6.3.0, attacher: v4.11.0, resizer: v2.1.0, snapshotter: v8.6.0, registrar: v2.17.0}

- name: victoriametrics
  source: VictoriaMetrics/operator internal/config/config.go
  image: .*/victoriametrics/operator
  settings: [VM_CONTAINERREGISTRY, VM_METRICS_VERSION, VM_LOGS_VERSION, VM_CONFIG_RELOADER_IMAGE]
  defaults: {VM_CONTAINERREGISTRY: docker.io}
  aliases:
    at: "{VM_CONTAINERREGISTRY}/victoriametrics"
    metrics: "{spec.image.tag|VM_METRICS_VERSION}"
  operands:
    - assumed: true
      unless: {VM_CONFIG_RELOADER_IMAGE: .+}
      images: ["{at}/operator:config-reloader-{tag}"]
    - kinds: [VMSingle.operator.victoriametrics.com]
      unless: &ownRepository {spec.image.repository: .+}
      images: ["{at}/victoria-metrics:{metrics}"]
    - kinds: [VMAgent.operator.victoriametrics.com]
      unless: *ownRepository
      images: ["{at}/vmagent:{metrics}"]
    - kinds: [VMAlert.operator.victoriametrics.com]
      unless: *ownRepository
      images: ["{at}/vmalert:{metrics}"]
    - kinds: [VMAuth.operator.victoriametrics.com]
      unless: *ownRepository
      images: ["{at}/vmauth:{metrics}"]
    - kinds: [VMAlertmanager.operator.victoriametrics.com]
      unless: *ownRepository
      images: ["{VM_CONTAINERREGISTRY}/prom/alertmanager:{spec.image.tag}"]
    - kinds: [VLSingle.operator.victoriametrics.com]
      unless: *ownRepository
      images: ["{at}/victoria-logs:{spec.image.tag|VM_LOGS_VERSION}"]
    - kinds: [VMCluster.operator.victoriametrics.com]
      images:
        - "{at}/vmstorage:{spec.vmstorage.image.tag|spec.clusterVersion}"
        - "{at}/vmselect:{spec.vmselect.image.tag|spec.clusterVersion}"
        - "{at}/vminsert:{spec.vminsert.image.tag|spec.clusterVersion}"
    # Without any of its objects, it is not known what it will run.
    - kinds:
        - VMSingle.operator.victoriametrics.com
        - VMCluster.operator.victoriametrics.com
        - VMAgent.operator.victoriametrics.com
        - VLSingle.operator.victoriametrics.com
      assumed: true
      unless: {kind: .+}
      images: ["{at}/{each component}:{VM_METRICS_VERSION}"]
  versions:
    0.66.0 0.66.1: {VM_METRICS_VERSION: v1.131.0, VM_LOGS_VERSION: v1.36.1}
    0.67.0: {VM_METRICS_VERSION: v1.134.0, VM_LOGS_VERSION: v1.43.1}
    0.68.0 0.68.1: {VM_METRICS_VERSION: v1.136.0, VM_LOGS_VERSION: v1.45.0}
    0.68.2 0.68.3 0.68.4: {VM_METRICS_VERSION: v1.136.0, VM_LOGS_VERSION: v1.47.0}
    0.68.5: {VM_METRICS_VERSION: v1.144.0, VM_LOGS_VERSION: v1.50.0}
    0.68.6: {VM_METRICS_VERSION: v1.146.0, VM_LOGS_VERSION: v1.51.0}
    0.68.7 0.73.0 0.73.1: {VM_METRICS_VERSION: v1.147.0, VM_LOGS_VERSION: v1.51.0}
    0.69.0: {VM_METRICS_VERSION: v1.140.0, VM_LOGS_VERSION: v1.50.0}
    0.70.0 0.70.1: {VM_METRICS_VERSION: v1.143.0, VM_LOGS_VERSION: v1.50.0}
    0.71.0 0.72.0: {VM_METRICS_VERSION: v1.145.0, VM_LOGS_VERSION: v1.50.0}
    0.74.0 0.74.1: {VM_METRICS_VERSION: v1.148.0, VM_LOGS_VERSION: v1.52.0}
