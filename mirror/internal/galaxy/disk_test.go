package galaxy

import (
	"github.com/spraycan/spraycan/internal/secret/localtree"
	"github.com/spraycan/spraycan/manifests"
)

// anyDisk reads for a spec that has no files of its own, and waives nothing.
func anyDisk() Disk { return Disk{Screen: &localtree.Screen{Spec: &manifests.Spec{}}} }
