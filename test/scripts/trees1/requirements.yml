collections: [{name: ops, type: dir}]
