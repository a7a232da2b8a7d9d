---
# Like raw, the script module needs no Python on the node.
- name: Set up this node's CA and package sources
  ansible.builtin.script:
    cmd: node.sh
    executable: /bin/sh
  environment:
    SPRAYCAN_STATE: "{{ spraycan_state }}"
    SPRAYCAN_BUNDLE_URL: "{{ spraycan_bundle_url }}"
    SPRAYCAN_CA: "{{ spraycan_ca | trim }}"
    SPRAYCAN_PLATFORMS: "{{ spraycan_platforms | join(' ') }}"
    SPRAYCAN_APT_KEY: "{{ spraycan_apt_key | trim }}"
    SPRAYCAN_KEEP_SOURCES: "{{ spraycan_keep_sources | join('/') }}"
  become: true
  register: spraycan_result
  changed_when: spraycan_result.stdout_lines | default([]) | select('match', 'changed:') | list | length > 0

- name: Show what needs attention
  ansible.builtin.debug:
    msg: "{{ spraycan_notes }}"
  vars:
    spraycan_notes: "{{ spraycan_result.stdout_lines | default([]) | select('match', 'note:') | list }}"
  when: spraycan_notes | length > 0
