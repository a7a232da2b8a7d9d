---
# The name `download` would find this role again. Beside it there is no `roles`, so this finds kubespray's.
spraycan_kubespray_role: ../roles/download

# The entries that kubespray's loop would take for this host, in its order.
spraycan_wanted_entries: >-
  {{ [download_defaults] | product((downloads | combine(kubeadm_images)).values()) | map('combine')
  | selectattr('enabled') | subelements('groups') | selectattr(1, 'in', group_names) | map('first') | unique }}

spraycan_wanted_files: "{{ spraycan_entries | rejectattr('container') }}"
spraycan_wanted_images: "{{ spraycan_entries | selectattr('container') if download_container else [] }}"

# One name a line. The runtime lists Docker Hub's images by their short names.
spraycan_images_to_pull: |-
  {% for image in spraycan_wanted_images %}
  {% set name = image.repo ~ ('@sha256:' ~ image.sha256 if image.sha256 | default('') else ':' ~ image.tag) %}
  {% if name | regex_replace('^docker[.]io/(library/)?', '') not in docker_images.stdout.split(',') %}
  {{ name }}
  {% endif %}
  {% endfor %}

# Without the logins, which Ansible would print as part of a loop's item.
spraycan_archives: >-
  {{ spraycan_wanted_files | selectattr('unarchive') | map('dict2items')
  | map('selectattr', 'key', 'in', ['dest', 'owner', 'mode', 'unarchive_extra_opts']) | map('items2dict') }}

# As failed_when hides a download's status, its message has to tell. Kubespray's `until` looks for the same.
spraycan_has_files: >-
  {{ spraycan_downloads.results | map(attribute='msg', default='')
  | reject('match', 'OK |file already exists|HTTP Error 304') | length == 0 }}
spraycan_has_all: "{{ spraycan_has_files and spraycan_pulls.rc | default(0) == 0 }}"
