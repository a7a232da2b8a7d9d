---
# present prepares the node. absent undoes that, and needs no other variable.
# preview only says what present would change.
spraycan_state: present

# The bundle's place on the site, such as https://10.0.0.5:8443/bundles/prod/1.
spraycan_bundle_url: ""

# The site's CA, as PEM text. Leave it empty for plain HTTP, or a certificate that nodes trust already.
spraycan_ca: ""

# Every server that this node fetches from, in place of that one site. Each has a url and may have a
# ca. "uses" names the programs to set up for it, of apt, dnf, docker and helm. A login_file is on
# the controller, and holds USER:PASSWORD.
spraycan_endpoints:
  - url: "{{ spraycan_bundle_url | regex_replace('/bundles/[^/]+/[^/]+$', '') }}"
    ca: "{{ spraycan_ca }}"
    uses: [apt, dnf]

# The armored keys of each OS's RPM repository, by OS. dnf needs them if it has several endpoints.
spraycan_rpm_keys: {}

# What the bundle has packages for, such as debian-12/amd64. Any other node keeps its package sources.
spraycan_platforms: []

# Each OS, such as rocky-9, for which the bundle has a repository of the user's own unsigned RPMs.
spraycan_unsigned_rpms: []

# The armored OpenPGP key that signs the bundle's apt repositories.
spraycan_apt_key: ""

# Files of package sources to leave switched on, as shell patterns such as corp-*.repo.
spraycan_keep_sources: []

# How many seconds to wait while another program holds a lock of apt or dnf.
spraycan_lock_timeout: 600

# The pod ranges in which to delete kube-router's routes, on a node that is in no cluster.
spraycan_pod_ranges: []

# Earlier mirrors. If the cluster has kubeadm pull from one of them, it gets this repository instead.
spraycan_replaces: []
spraycan_kubeadm_repository: registry.k8s.io

# Like kubespray, go through the inventory's host named bastion, if there is one.
ansible_ssh_common_args: >-
  {% if 'bastion' in groups['all'] %}{% set jump = hostvars['bastion'] -%}
  -o ProxyCommand='ssh -W %h:%p -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null
  -p {{ jump.ansible_port | default(22) }} -l {{ jump.ansible_user }}
  {{ '-i ' ~ ansible_ssh_private_key_file if ansible_ssh_private_key_file is defined else '' }}
  {{ jump.ansible_host }}'{% endif %}
