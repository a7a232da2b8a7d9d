---
- name: Look for a running cluster
  hosts: kube_control_plane
  gather_facts: false
  ignore_unreachable: true
  tasks:
    # This fails on a new machine, which has neither the files nor perhaps a Python.
    - name: Read the kubeconfig
      ansible.builtin.slurp:
        src: "{{ kube_config_dir | default('/etc/kubernetes') }}/admin.conf"
      register: spraycan_kubeconfig
      timeout: 90
      ignore_errors: true
      no_log: true

    - name: Read the API server's manifest
      ansible.builtin.slurp:
        src: "{{ kube_config_dir | default('/etc/kubernetes') }}/manifests/kube-apiserver.yaml"
      when: spraycan_kubeconfig.content is defined
      register: spraycan_manifest
      timeout: 90
      ignore_errors: true
      no_log: true

    - name: Answer
      spraycan_answer:
        kubeconfig: "{{ spraycan_kubeconfig.content | default('') }}"
        manifest: "{{ spraycan_manifest.content | default('') }}"
      no_log: true
