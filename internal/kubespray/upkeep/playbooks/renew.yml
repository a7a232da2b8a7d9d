---
- name: Renew the certificates, one host at a time
  hosts: etcd:kube_control_plane:k8s_cluster
  gather_facts: false
  serial: 1
  any_errors_fatal: true
  roles: [spraycan_upkeep]
  environment: "{{ spraycan_upkeep_environment }}"
  tasks:
    - name: Find the certificates whose CA has its key on another host
      ansible.builtin.script: {cmd: certs.sh request, executable: /bin/bash}
      register: spraycan_requests
      changed_when: false

    - name: Have that host sign them again
      ansible.builtin.script:
        cmd: certs.sh sign {{ requests | map('quote') | join(' ') }}
        executable: /bin/bash
      delegate_to: "{{ item.host }}"
      loop: "{{ spraycan_signers }}"
      loop_control: {label: "{{ item.authority }}"}
      vars:
        requests: "{{ spraycan_requests.stdout | regex_findall('spraycan:request=(' ~ item.authority ~ ':.*[!-~])') }}"
      when: requests | length > 0
      register: spraycan_signed
      changed_when: false

    - name: Renew the certificates, and restart the kubelet
      ansible.builtin.script:
        cmd: certs.sh renew {{ signed | regex_findall('spraycan:signed=(.*[!-~])') | map('quote') | join(' ') }}
        executable: /bin/bash
      vars:
        signed: "{{ spraycan_signed.results | map(attribute='stdout', default='') | join }}"

    - name: Restart the control plane, and wait until the new certificates are served
      ansible.builtin.script: {cmd: certs.sh restart, executable: /bin/bash}
      when: spraycan_restart and group_names | intersect(['etcd', 'kube_control_plane']) | length > 0

    - name: Answer
      spraycan_answer: {done: true}
