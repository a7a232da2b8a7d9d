---
- name: Group hosts as kubespray does
  hosts: all
  gather_facts: false
  tasks:
    - name: Derive groups
      ansible.builtin.import_role:
        name: spraycan_node
        tasks_from: group

- name: Install an addon's packages
  hosts: k8s_cluster
  roles:
    # Only for its variables, which lead through a bastion.
    - {role: spraycan_node, when: false}
  tasks:
    - name: Install packages from the site
      ansible.builtin.package:
        name: "{{ spraycan_addon_packages }}"
      environment:
        # Ubuntu's needrestart would restart services after apt, containerd among them.
        NEEDRESTART_SUSPEND: "1"
