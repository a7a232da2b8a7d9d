- name: Make the directory for downloads
  ansible.builtin.file:
    path: "{{ local_release_dir }}"
    state: directory
    mode: "0755"

- name: Download files
  ansible.builtin.get_url:
    url: "{{ download.url }}"
    checksum: "{{ download.checksum }}"
    dest: "{{ local_release_dir }}/{{ item.key }}"
    mode: "0644"
  vars:
    download: "{{ item.value }}"
  loop: "{{ downloads | dict2items }}"
  loop_control:
    label: "{{ item.key }}"
  when:
    - download.enabled
    - not download.container | default(false)
    - download.groups | intersect(group_names + ['k8s_cluster']) | length > 0
