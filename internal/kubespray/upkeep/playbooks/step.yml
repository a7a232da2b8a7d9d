---
# A host that fails or is down only says so in its answer, and stops no other.
- name: Run one step on each host
  hosts: etcd:k8s_cluster
  gather_facts: false
  roles: [spraycan_upkeep]
  environment: "{{ spraycan_upkeep_environment }}"
  tasks:
    - name: "Run {{ spraycan_words[:2] | join(' ') }}"
      ansible.builtin.script:
        cmd: "{{ spraycan_words | map('quote') | join(' ') }}"
        executable: /bin/bash
      timeout: "{{ spraycan_step_limit | default(0) }}"
      register: spraycan_step
      ignore_errors: true
      ignore_unreachable: true

    - name: Answer
      spraycan_answer:
        done: "{{ spraycan_step.rc | default(1) == 0 }}"
        output: "{{ spraycan_step.stdout | default('') }}"
        complaint: "{{ spraycan_step.stderr | default(spraycan_step.msg | default('')) }}"
