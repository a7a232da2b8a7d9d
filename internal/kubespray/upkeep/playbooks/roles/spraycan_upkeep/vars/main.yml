---
spraycan_upkeep_environment:
  SPRAYCAN_HOST: "{{ inventory_hostname }}"
  SPRAYCAN_BIN_DIR: "{{ bin_dir }}"
  SPRAYCAN_CONFIG_DIR: "{{ kube_config_dir }}"
  SPRAYCAN_MANIFEST_DIR: "{{ kube_manifest_dir }}"
  SPRAYCAN_CERT_DIR: "{{ kube_cert_dir }}"
  SPRAYCAN_ETCD_CERT_DIR: "{{ etcd_cert_dir }}"
  SPRAYCAN_ETCD_CERT_DAYS: "{{ certificates_duration }}"
  SPRAYCAN_CALICO_CERT_DIR: "{{ calico_cert_dir }}"
  SPRAYCAN_CILIUM_CERT_DIR: "{{ cilium_cert_dir }}"
  SPRAYCAN_WAIT_SECONDS: "{{ spraycan_restart_timeout }}"
  SPRAYCAN_WORK_DIR: "{{ spraycan_snapshot_dir }}"
