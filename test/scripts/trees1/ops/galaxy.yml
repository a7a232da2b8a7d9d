{namespace: acme, name: ops, version: 1.0.0, readme: README.md, authors: [me]}
