# Nothing here is an offline setting: those are spraycan's to make. What containers need is added on the site.

# Of the real network plugins, only this one can be built.
kube_network_plugin: kube-router

# Its program cannot be had.
enable_nodelocaldns: false
