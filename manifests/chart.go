package manifests

import "strings"

// Chart is a Helm chart, with the values that decide which images it runs.
type Chart struct {
	// Repo is the URL of an HTTP repository, or oci:// and the path that holds the chart.
	Repo    string `yaml:"repo" json:"repo"`
	Name    string `yaml:"name" json:"name"`
	Version string `yaml:"version" json:"version"`
	// Values is the text of a values file.
	Values Vars `yaml:"values" json:"values,omitempty"`
}

// Ref names the chart in a plan and a lock: "<repository> <name> <version>".
func (c Chart) Ref() string {
	return strings.TrimSpace(c.Repo + " " + c.Name + " " + c.Version)
}
