---
# With false, kubespray's own tasks fetch each file and image in turn.
spraycan_prefetch: true
