---
- name: Group hosts as kubespray does
  hosts: all
  gather_facts: false
  tasks:
    - name: Derive groups
      ansible.builtin.import_role:
        name: spraycan_node
        tasks_from: group

- name: Look at the nodes
  hosts: k8s_cluster:etcd
  gather_facts: false
  strategy: free
  roles:
    # Only for its variables, which list the endpoints and lead through a bastion.
    - {role: spraycan_node, when: false}
  tasks:
    # Only raw needs no Python and no file on the node.
    - name: Run the probe
      ansible.builtin.raw: >-
        /bin/sh -c {{ lookup('file', playbook_dir ~ '/probe.sh') | quote }} probe
        {{ now().timestamp() | int }}
        {{ spraycan_endpoint_lines | quote }}
        {{ local_release_dir | default('/tmp/releases') | quote }}
        {{ lookup('file', playbook_dir ~ '/modules') | quote }}
        {{ lookup('file', playbook_dir ~ '/addresses') | quote }}
        {{ spraycan_proxies | map('quote') | join(' ') }}
      vars:
        # Without their credentials, which would show in the node's list of processes.
        spraycan_proxies: >-
          {{ [http_proxy | default(''), https_proxy | default('')] | select
             | map('regex_replace', '(?<=//).*@|^[^/]*@', '') | unique | list }}
      register: spraycan_probe
      timeout: 90
      check_mode: false
      changed_when: false
      ignore_errors: true
      ignore_unreachable: true

    # A lookup runs on this host as this user, whatever -e says of connections, sudo or Python.
    - name: Note the answer
      ansible.builtin.debug:
        msg: "{{ lookup('pipe', 'printf %s ' ~ spraycan_answer | to_json | quote ~ ' >' ~ spraycan_file | quote) }}"
      vars:
        spraycan_file: "{{ playbook_dir }}/answers/{{ inventory_hostname | hash('sha1') }}.json"
        spraycan_answer:
          host: "{{ inventory_hostname }}"
          output: "{{ (spraycan_probe.stdout | default(''))[-12000:] }}"
          complaint: "{{ (spraycan_probe.msg | default('') ~ ' ' ~ spraycan_probe.stderr | default(''))[-4000:] }}"
          ip: "{{ ip | default('') }}"
          ip6: "{{ ip6 | default('') }}"
          # An address that is taken from facts is stated, and has no value yet.
          stated: "{{ query('varnames', '^ip6?$') }}"
          ipv4: "{{ ipv4_stack | default(true) | bool }}"
          ntp: "{{ ntp_enabled | default(false) | bool }}"
          ntpManaged: "{{ ntp_manage_config | default(false) | bool }}"
          ntpServers: "{{ ntp_servers | default(['pool.ntp.org']) }}"
