# What moves an inventory from its own network into the sandbox. containers.yml explains the fields.

- why: the hosts are containers, which the site reaches directly and with its own key
  not_shown: the real hosts' addresses, logins and bastion
  set:
    ansible_host: sandbox.address
    ansible_connection: "'ssh'"
    ansible_port: "22"
    ansible_user: sandbox.user
    ansible_ssh_private_key_file: sandbox.key_file
  replace:
    ansible_ssh_host: sandbox.address
    ansible_ssh_port: "22"
    ansible_ssh_user: sandbox.user
    ansible_private_key_file: sandbox.key_file
    ansible_password: "''"
    ansible_ssh_pass: "''"
    ansible_ssh_password: "''"
    ansible_ssh_args: "'-o ControlMaster=auto -o ControlPersist=30m -o UserKnownHostsFile=/dev/null'"
    ansible_ssh_common_args: "''"
    ansible_ssh_extra_args: "''"
    ansible_ssh_executable: "'ssh'"
    ansible_host_key_checking: "false"
    ansible_ssh_host_key_checking: "false"
    ansible_become_method: "'sudo'"
    ansible_become_exe: "'sudo'"
    ansible_python_interpreter: "'auto_silent'"
    ip: sandbox.address
    access_ip: sandbox.address
    etcd_address: sandbox.address
    etcd_access_address: sandbox.address
    etcd_events_access_address: sandbox.address
    kube_apiserver_address: sandbox.address
    kube_apiserver_access_address: sandbox.address
    kube_apiserver_bind_address: >-
      kube_apiserver_bind_address if kube_apiserver_bind_address in ['::', '0.0.0.0'] else sandbox.address
    kubelet_bind_address: sandbox.address

- why: the sandbox has only IPv4
  not_shown: IPv6
  replace:
    ipv4_stack: "true"
    ipv6_stack: "false"
    enable_dual_stack_networks: "false"

- why: the sandbox's name server notes every name, and knows none
  not_shown: your name servers
  replace:
    upstream_dns_servers: "[sandbox.name_server] if upstream_dns_servers else []"
    nameservers: "[sandbox.name_server] if nameservers else []"
    cloud_resolver: "[sandbox.name_server] if cloud_resolver else []"

- why: the sandbox's proxy notes every request, and passes none on
  not_shown: your proxy
  replace:
    http_proxy: "sandbox.proxy if http_proxy else ''"
    https_proxy: "sandbox.proxy if https_proxy else ''"
    no_proxy: "([no_proxy] + sandbox.addresses) | flatten | select | join(',')"

- why: the first control plane host stands in for the load balancer
  not_shown: the load balancer of the API server
  when: loadbalancer_apiserver is defined
  set:
    loadbalancer_apiserver: "{'address': sandbox.control_plane, 'port': kube_apiserver_port | default(6443) | int}"
    apiserver_loadbalancer_domain_name: sandbox.control_plane

- why: kube-vip announces a spare address of the sandbox, with neither BGP nor IPVS
  not_shown: kube-vip's address at work
  when: kube_vip_enabled | default(false) | bool
  set:
    kube_vip_address: sandbox.spare_address
    kube_vip_interface: "'eth0'"
    kube_vip_services_interface: "'eth0'"
    kube_vip_arp_enabled: "true"
    kube_vip_bgp_enabled: "false"
    kube_vip_lb_enable: "false"

- why: the API server must start without your other servers, and without files that only the real hosts have
  not_shown: OIDC, the API server's webhooks and an external CA
  replace:
    kube_oidc_auth: "false"
    kube_webhook_token_auth: "false"
    kube_webhook_authorization: "false"
    kubernetes_audit_webhook: "false"
    kube_external_ca_mode: "false"
