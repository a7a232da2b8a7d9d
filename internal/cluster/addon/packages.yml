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
    # After `env update`, the nodes' package sources still name the bundle of their last run.
    - spraycan_node
  tasks:
    - name: Gather this node's system and architecture
      ansible.builtin.setup:
        gather_subset: ["!all"]
      when: spraycan_addon_nodes is defined

    - name: Find this node among the spec's
      when: spraycan_addon_nodes is defined
      tags: [choose]
      vars:
        exact: "{{ ansible_facts.distribution }}-{{ ansible_facts.distribution_version }}/{{ ansible_facts.architecture }}"
        major: "{{ ansible_facts.distribution }}-{{ ansible_facts.distribution_major_version }}/{{ ansible_facts.architecture }}"
        kinds: "{{ [exact, major, 'other'] | select('in', spraycan_addon_nodes) | list }}"
      block:
        - name: Refuse a node that the bundle has no packages for
          ansible.builtin.fail:
            msg: >-
              this node is {{ exact }}, and the addon has packages only for {{ spraycan_addon_nodes | join(', ') }};
              add its os and arch to the spec's nodes, and build again
          when: kinds | length == 0

        - name: Choose this node's packages
          ansible.builtin.set_fact:
            spraycan_own_packages: "{{ spraycan_addon_nodes[kinds[0]] }}"

    - name: Install packages from the site
      ansible.builtin.package:
        name: "{{ spraycan_addon_packages + spraycan_own_packages | default([]) }}"
      when: spraycan_addon_nodes is undefined or (spraycan_addon_packages + spraycan_own_packages) | length > 0
      environment:
        # Ubuntu's needrestart would restart services after apt, containerd among them.
        NEEDRESTART_SUSPEND: "1"
