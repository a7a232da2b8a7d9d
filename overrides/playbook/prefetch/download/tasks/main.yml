---
# Kubespray takes up to two dozen tasks for each file and image. This role comes before its own, and brings them all
# in four. What it does not bring is left to kubespray's tasks, with their retries and their errors.
- name: See whether this host has a setting that only kubespray's tasks know
  ansible.builtin.set_fact:
    spraycan_host_can_prefetch: >-
      {{ spraycan_prefetch | bool
      and not (download_run_once or download_force_cache or download_localhost or download_always_pull) }}

# Workers have kubeadm's list of images from the control plane. A host with skip_downloads runs none of these tasks.
- name: Choose one way for all hosts
  ansible.builtin.set_fact:
    spraycan_can_prefetch: >-
      {{ ansible_play_batch | map('extract', hostvars, 'spraycan_host_can_prefetch') | map('default', false) is all }}
  run_once: true

- name: Prefetch files and images
  ansible.builtin.include_tasks: prefetch.yml
  when: spraycan_can_prefetch

- name: Leave the rest to kubespray
  ansible.builtin.include_role:
    name: "{{ spraycan_kubespray_role }}"
  when: not (spraycan_can_prefetch and spraycan_has_all)
