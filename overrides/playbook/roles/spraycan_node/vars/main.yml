---
# For the shell, a line for each endpoint: its number, its URL, its uses between commas, and its CA in base64.
spraycan_endpoint_lines: |-
  {% for endpoint in spraycan_endpoints %}
  {{ loop.index }} {{ endpoint.url }} ,{{ endpoint.uses | default([]) | join(',') }}, {{ endpoint.ca | default('') | trim | b64encode }}
  {% endfor %}

spraycan_hosts_dir: "{{ containerd_cfg_dir | default('/etc/containerd') }}/certs.d"

spraycan_admin_kubeconfig: "{{ kube_config_dir | default('/etc/kubernetes') }}/admin.conf"

# What the role's scripts have printed.
spraycan_lines: >-
  {{ spraycan_result.stdout_lines | default([]) + spraycan_registries.stdout_lines | default([])
     + spraycan_kubeadm.stdout_lines | default([]) }}
