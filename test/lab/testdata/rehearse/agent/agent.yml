- name: Install the agent
  hosts: kube_node
  tasks:
    - name: Ask for the release
      ansible.builtin.command: cut -d. -f1 /etc/debian_version
      register: release
      changed_when: false

    - name: Download the agent
      ansible.builtin.get_url:
        url: "{{ spraycan_files_url }}/downloads.example/agent/debian-{{ release.stdout }}/agent"
        dest: /usr/local/bin/agent
        mode: "0755"
