package manifests

import "github.com/spraycan/spraycan/internal/platform"

// Packaging is for callers that have yet to use package platform.
type Packaging = platform.Packaging

// These are for callers that have yet to use package platform.
const (
	Apt = platform.Apt
	RPM = platform.RPM
)

// Distribution splits OS: "ubuntu", "24.04".
func (n Node) Distribution() (name, version string) { return n.System().Name, n.System().Version }
