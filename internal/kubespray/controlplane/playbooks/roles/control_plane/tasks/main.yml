---
# The script module needs no Python. The defaults are kubespray's, whose own role changes its name and needs facts.
- name: "{{ step | replace('_', ' ') | capitalize }}"
  ansible.builtin.script:
    cmd: control-plane.sh {{ step }}
    executable: /bin/sh
  vars:
    kube_dir: "{{ kube_config_dir | default('/etc/kubernetes') }}"
    node_names: >-
      {% for host in groups['kube_control_plane'] %}{{ hostvars[host].kube_override_hostname | default(host) }} {% endfor %}
    new_node_names: >-
      {% for host in groups['kube_control_plane'] if host in spraycan_new_hosts | default([]) -%}
      {{ hostvars[host].kube_override_hostname | default(host) }} {% endfor %}
  environment:
    HOST: "{{ inventory_hostname }}"
    BIN_DIR: "{{ bin_dir | default('/usr/local/bin') }}"
    KUBE_DIR: "{{ kube_dir }}"
    KUBE_CERTS: "{{ kube_cert_dir | default(kube_dir ~ '/ssl') }}"
    ETCD_CERTS: "{{ etcd_cert_dir | default(etcd_config_dir | default('/etc/ssl/etcd') ~ '/ssl') }}"
    ETCD_DATA: "{{ etcd_data_dir | default('/var/lib/etcd') }}"
    ETCD_EVENTS_DATA: "{{ etcd_events_data_dir | default('/var/lib/etcd-events') }}"
    KNOWN_NODES: "{{ node_names }}"
    NEW_NODES: "{{ new_node_names }}"
    NEW_HOSTS: "{{ spraycan_new_members | default([]) | join(' ') }}"
    LOST_MEMBERS: "{{ spraycan_lost_members | default([]) | join(' ') }}"
    OLD_ENDPOINT: "{{ spraycan_old_endpoint | default('') }}"
    NEW_ENDPOINT: "{{ spraycan_new_endpoint | default('') }}"
  register: control_plane_result
  changed_when: step not in ['look', 'find_endpoint', 'await_restart']

- name: Show what needs attention
  ansible.builtin.debug:
    msg: "{{ notes }}"
  vars:
    notes: "{{ control_plane_result.stdout_lines | default([]) | select('match', 'note:') | list }}"
  when: notes | length > 0
