package main

import (
	"strings"

	"github.com/spraycan/spraycan/test/upstream"
)

// nerdctlProgram returns the nodes' nerdctl: that of --nerdctl, or else one built from its module.
func nerdctlProgram(l *lab) string {
	if l.nerdctl == "" {
		return fromGo("github.com/containerd/nerdctl/v2/cmd/nerdctl", "v"+defaultNerdctl)(l)
	}
	name := keyed("nerdctl", upstream.Checksum(l.read(l.nerdctl)))
	return l.once(name, func(dir string) { l.run("cp", l.nerdctl, dir+"/nerdctl") }) + "/nerdctl"
}

func (l *lab) nerdctlVersion() string {
	if l.nerdctl == "" {
		return defaultNerdctl
	}
	return strings.TrimPrefix(l.run(l.nerdctl, "--version"), "nerdctl version ")
}
