---
# Kubespray's reset includes the role of flannel or kube-router, which depends on the role of this name. That one would
# install the CNI plugins again, and fail on a node whose reboot has emptied /tmp.
[]
