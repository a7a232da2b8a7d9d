- name: Make the directory for downloads
  ansible.builtin.file:
    path: "{{ local_release_dir }}"
    state: directory
    mode: "0755"

- name: Download files
  ansible.builtin.get_url:
    url: "{{ item.value.url }}"
    checksum: "{{ item.value.checksum }}"
    dest: "{{ local_release_dir }}/{{ item.key }}"
    mode: "0644"
  loop: "{{ downloads | dict2items }}"
  loop_control:
    label: "{{ item.key }}"
  when:
    - item.value.enabled
    - not item.value.container | default(false)
    - item.value.groups | intersect(group_names + ['k8s_cluster']) | length > 0
