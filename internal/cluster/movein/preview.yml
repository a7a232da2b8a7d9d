---
- name: Find out what the node role would change
  hosts: k8s_cluster:etcd
  gather_facts: false
  # Preflight judges a host that is down, and the role cannot change one.
  ignore_unreachable: true
  roles:
    - spraycan_node
  tasks:
    - name: Answer
      spraycan_answer:
        lines: "{{ spraycan_lines + (['would: write the login for the site'] if spraycan_has_login else []) }}"
      vars:
        spraycan_has_login: "{{ spraycan_endpoints | selectattr('login_file', 'defined') | list | length > 0 }}"
