- name: Do as for a new cluster
  import_playbook: cluster.yml
