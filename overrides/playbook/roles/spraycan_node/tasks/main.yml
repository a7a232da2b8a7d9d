---
# A file's content shows in no command line and no output, and this way needs no Python.
- name: Hand this node its logins
  ansible.builtin.script:
    cmd: "{{ spraycan_endpoints[item - 1].login_file | quote }} /var/lib/spraycan-node/logins/{{ item }}"
    executable: install -D -m 600
  loop: "{{ range(1, spraycan_endpoints | length + 1) | list }}"
  when: spraycan_state == 'present' and spraycan_endpoints[item - 1].login_file is defined
  become: true
  changed_when: false

# Like raw, the script module needs no Python on the node.
- name: Set up this node's CA and package sources
  ansible.builtin.script:
    cmd: node.sh
    executable: /bin/sh
  environment:
    SPRAYCAN_STATE: "{{ spraycan_state }}"
    SPRAYCAN_BUNDLE_URL: "{{ spraycan_bundle_url }}"
    SPRAYCAN_ENDPOINTS: "{{ spraycan_endpoint_lines }}"
    SPRAYCAN_PLATFORMS: "{{ spraycan_platforms | join(' ') }}"
    SPRAYCAN_UNSIGNED_RPMS: "{{ spraycan_unsigned_rpms | join(' ') }}"
    SPRAYCAN_APT_KEY: "{{ spraycan_apt_key | trim }}"
    SPRAYCAN_RPM_KEYS: "{% for system, keys in spraycan_rpm_keys.items() %}{{ system }}:{{ keys | b64encode }} {% endfor %}"
    SPRAYCAN_KEEP_SOURCES: "{{ spraycan_keep_sources | join('/') }}"
    SPRAYCAN_LOCK_TIMEOUT: "{{ spraycan_lock_timeout }}"
    SPRAYCAN_POD_RANGES: "{{ spraycan_pod_ranges | join(' ') }}"
    SPRAYCAN_RESOLV_CONF: "{{ kube_resolv_conf | default('') }}"
    SPRAYCAN_HOSTS_DIR: "{{ spraycan_hosts_dir }}"
  become: true
  register: spraycan_result
  changed_when: spraycan_result.stdout_lines | default([]) | select('match', 'changed:') | list | length > 0

- name: Update CRI-O
  ansible.builtin.import_tasks: crio.yml
  when: spraycan_state == 'present' and spraycan_crio_files is defined

# An upgrade pulls its images before kubespray writes these files. They may hold logins, so they go by stdin.
- name: Update containerd's registries on a deployed node
  ansible.builtin.shell:
    cmd: "{{ lookup('file', 'registries.sh') }}"
    stdin: "{{ spraycan_hosts_files }}"
  environment:
    SPRAYCAN_STATE: "{{ spraycan_state }}"
    SPRAYCAN_HOSTS_DIR: "{{ spraycan_hosts_dir }}"
  when:
    - "'found: registries' in spraycan_result.stdout_lines | default([])"
    - spraycan_hosts_files is defined
  become: true
  no_log: true
  register: spraycan_registries
  changed_when: "'changed:' in spraycan_registries.stdout"

- name: Lead kubeadm away from a replaced mirror
  ansible.builtin.script:
    cmd: kubeadm.sh
    executable: /bin/sh
  environment:
    SPRAYCAN_STATE: "{{ spraycan_state }}"
    SPRAYCAN_REPLACES: "{{ spraycan_replaces | join(' ') }}"
    SPRAYCAN_REPOSITORY: "{{ spraycan_kubeadm_repository }}"
    SPRAYCAN_KUBECONFIG: "{{ spraycan_admin_kubeconfig }}"
    SPRAYCAN_BIN_DIR: "{{ bin_dir | default('/usr/local/bin') }}"
  when: spraycan_state != 'absent' and spraycan_replaces | length > 0
  become: true
  register: spraycan_kubeadm
  changed_when: "'changed:' in spraycan_kubeadm.stdout | default('')"

- name: Show what needs attention
  ansible.builtin.debug:
    msg: "{{ spraycan_notes }}"
  vars:
    spraycan_notes: "{{ spraycan_lines | select('match', '(note|would|lose):') | list }}"
  when: spraycan_notes | length > 0
