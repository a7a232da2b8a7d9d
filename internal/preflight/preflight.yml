---
- name: Look at the nodes
  hosts: k8s_cluster:kube_control_plane:kube_node:calico_rr:etcd:k8s-cluster:kube-master:kube-node
  gather_facts: false
  strategy: free
  tasks:
    # Only raw needs no Python and no file on the node.
    - name: Run the probe
      ansible.builtin.raw: >-
        /bin/sh -c {{ lookup('file', playbook_dir ~ '/probe.sh') | quote }} probe
        {{ now().timestamp() | int }}
        {{ spraycan_bundle_url | urlsplit('scheme') | quote }}
        {{ spraycan_bundle_url | urlsplit('netloc') | quote }}
        {{ spraycan_ca | quote }}
        {{ local_release_dir | default('/tmp/releases') | quote }}
        {{ spraycan_proxies | map('quote') | join(' ') }}
      vars:
        # Without their credentials, which would show in the node's list of processes.
        spraycan_proxies: >-
          {{ [http_proxy | default(''), https_proxy | default('')] | select
             | map('regex_replace', '[^/]*@', '') | unique | list }}
      register: spraycan_probe
      timeout: 90
      check_mode: false
      changed_when: false
      ignore_errors: true
      ignore_unreachable: true

    - name: Note the answer
      ansible.builtin.copy:
        content: "{{ spraycan_answer | to_json }}"
        dest: "{{ playbook_dir }}/answers/{{ inventory_hostname | hash('sha1') }}.json"
        mode: "0600"
      vars:
        ansible_become: false
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
        spraycan_answer:
          host: "{{ inventory_hostname }}"
          output: "{{ spraycan_probe.stdout | default('') }}"
          complaint: "{{ spraycan_probe.msg | default('') }} {{ spraycan_probe.stderr | default('') }}"
          ip: "{{ ip | default('') }}"
          ip6: "{{ ip6 | default('') }}"
          ipv4: "{{ ipv4_stack | default(true) | bool }}"
          ntp: "{{ ntp_enabled | default(false) | bool }}"
          ntpManaged: "{{ ntp_manage_config | default(false) | bool }}"
          ntpServers: "{{ ntp_servers | default(['pool.ntp.org']) }}"
      delegate_to: localhost
      become: false
      check_mode: false
      diff: false
