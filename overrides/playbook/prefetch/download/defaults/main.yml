---
# With false, kubespray's own tasks fetch each file and image in turn.
spraycan_prefetch: true

# The play's first host decides this for all, unless it has skip_downloads.
spraycan_can_prefetch: false
