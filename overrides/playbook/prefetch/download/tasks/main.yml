---
# Kubespray takes up to two dozen tasks for each file and image. This role comes before its own, and brings them all
# in four. What it does not bring is left to kubespray's tasks, with their retries and their errors.
- name: Prefetch files and images
  ansible.builtin.include_tasks: prefetch.yml
  when: spraycan_can_prefetch

- name: Leave the rest to kubespray
  ansible.builtin.include_role:
    name: "{{ spraycan_kubespray_role }}"
  when: not (spraycan_can_prefetch and spraycan_has_all)
