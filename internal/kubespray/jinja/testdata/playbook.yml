# Evaluates case_0, case_1 and so on, and writes the outcomes as a JSON list.
- hosts: localhost
  gather_facts: false
  vars_files: [vars.yml]
  tasks:
    - name: Write the outcomes
      ansible.builtin.copy:
        dest: "{{ outcomes_file }}"
        mode: "0600"
        content: >-
          {%- set outcomes = [] -%}
          {%- for i in range(case_count) -%}
          {%- set result = query('vars', 'case_' ~ i, default='<undefined>', errors='ignore') -%}
          {%- set _ = outcomes.append('error' if not result else 'undefined' if result == ['<undefined>'] else (result | string)[1:-1]) -%}
          {%- endfor -%}
          {{ outcomes | to_json }}
