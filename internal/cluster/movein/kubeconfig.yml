---
- name: Look for a running cluster
  hosts: kube_control_plane
  gather_facts: false
  ignore_unreachable: true
  tasks:
    # This fails on a new machine, which has neither the files nor perhaps a Python.
    - name: Read the kubeconfig and the API server's manifest
      ansible.builtin.slurp:
        src: "{{ kube_config_dir | default('/etc/kubernetes') }}/{{ item }}"
      loop: [admin.conf, manifests/kube-apiserver.yaml]
      register: spraycan_files
      ignore_errors: true
      no_log: true

    - name: Answer
      spraycan_answer:
        kubeconfig: "{{ spraycan_files.results[0].content | default('') }}"
        manifest: "{{ spraycan_files.results[1].content | default('') }}"
      no_log: true
