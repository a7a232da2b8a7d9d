---
# A new node may have no Python.
- name: Look for CRI-O
  ansible.builtin.raw: if [ -f /etc/crio/config.json ]; then echo deployed; fi
  become: true
  register: spraycan_crio
  changed_when: false

# The files may hold logins, so they go by stdin.
- name: Update CRI-O's registries on a deployed node
  ansible.builtin.shell:
    cmd: "{{ lookup('file', 'crio.sh') }}"
    stdin: "{{ spraycan_crio_files }}"
  environment:
    SPRAYCAN_ETC: /etc
  when: "'deployed' in spraycan_crio.stdout_lines | default([])"
  become: true
  no_log: true
  register: spraycan_crio_update
  changed_when: spraycan_crio_update.stdout | length > 0
