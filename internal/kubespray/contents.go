package kubespray

import "github.com/spraycan/spraycan/manifests"

// Release is a chart that a role installs. Its Values are as the role passes them.
type Release struct {
	manifests.Chart
	Release, Namespace string
	// Platforms and Why are for the images that the chart names.
	Platforms []string
	Why       string
}

// Manifest is Kubernetes YAML that a role applies, and whose images no variable names.
type Manifest struct {
	// URL is the ref of a file among the plan's needs. Without one, Text is the manifest.
	URL, Text string
	// Name says which manifest this is: its URL, or the variable or file that holds it.
	Name string
	// Platforms and Why are for the images that the manifest names.
	Platforms []string
	Why       string
}
