---
# An upgrade downloads again after a reboot.
allow_duplicates: true
