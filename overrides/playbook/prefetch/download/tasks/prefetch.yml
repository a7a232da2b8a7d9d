---
- name: Prepare as kubespray does
  ansible.builtin.import_role:
    name: "{{ spraycan_kubespray_role }}"
    tasks_from: prep_download

- name: Ask kubeadm for its images as kubespray does
  ansible.builtin.include_role:
    name: "{{ spraycan_kubespray_role }}"
    tasks_from: prep_kubeadm_images
  when: "'kube_control_plane' in group_names"

# Entries may hold logins.
- name: List this host's files and images
  ansible.builtin.set_fact:
    spraycan_entries: "{{ spraycan_wanted_entries }}"
  no_log: true

# A directory's last owner wins, as in kubespray.
- name: Create the files' directories
  ansible.builtin.file:
    path: "{{ item.0 }}"
    owner: "{{ item.1 }}"
    mode: "0755"
    state: directory
    recurse: true
  loop: >-
    {{ spraycan_wanted_files | map(attribute='dest') | map('dirname')
    | zip(spraycan_wanted_files | map(attribute='owner')) | reverse | unique | reverse | list }}

- name: Download the files, and check their checksums
  ansible.builtin.get_url:
    url: "{{ item.url }}"
    dest: "{{ item.dest }}"
    owner: "{{ item.owner }}"
    mode: "{{ item.mode }}"
    checksum: "{{ item.checksum }}"
    validate_certs: "{{ download_validate_certs }}"
    url_username: "{{ item.username | default(omit) }}"
    url_password: "{{ item.password | default(omit) }}"
    force_basic_auth: "{{ item.force_basic_auth | default(omit) }}"
    timeout: "{{ item.timeout | default(omit) }}"
  loop: "{{ spraycan_wanted_files }}"
  environment: "{{ proxy_env }}"
  become: true
  no_log: true
  register: spraycan_downloads
  failed_when: false

- name: Unpack the archives
  ansible.builtin.unarchive:
    src: "{{ item.dest }}"
    dest: "{{ item.dest | dirname }}"
    owner: "{{ item.owner }}"
    mode: "{{ item.mode }}"
    remote_src: true
    extra_opts: "{{ item.unarchive_extra_opts | default(omit) }}"
  loop: "{{ spraycan_archives }}"
  when: spraycan_has_files

- name: Pull the images, four at a time
  ansible.builtin.command:
    cmd: xargs --no-run-if-empty --delimiter='\n' --max-args=1 --max-procs=4 {{ image_pull_command }}
    stdin: "{{ spraycan_images_to_pull }}"
    stdin_add_newline: false
  when: spraycan_images_to_pull is truthy
  environment: "{{ proxy_env if container_manager == 'containerd' else omit }}"
  become: true
  register: spraycan_pulls
  failed_when: false
