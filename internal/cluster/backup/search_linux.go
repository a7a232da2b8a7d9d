package backup

import "golang.org/x/sys/unix"

// searchOnly opens a directory that may be entered and not listed, as /home often is.
const searchOnly = unix.O_PATH
