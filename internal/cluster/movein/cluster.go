// Package movein looks at a cluster that spraycan did not deploy: what it runs, which bundle fits it,
// and what the first run would change on its nodes.
package movein

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/versions"
)

// Cluster is what a running cluster says of itself.
type Cluster struct {
	// Version is the API server's.
	Version string
	Nodes   []Node
	// Images are those of its pods, and of the workloads that make pods.
	Images []layout.Image
}

// Node is one of the cluster's nodes.
type Node struct {
	Name string
	Software
}

// Software is what a node runs, or what a bundle would give it.
type Software struct {
	Kubernetes string
	// Runtime is spelt as in an inventory. RuntimeVersion may be empty.
	Runtime, RuntimeVersion string
}

func (s Software) runtime() string { return strings.TrimSpace(s.Runtime + " " + s.RuntimeVersion) }

const (
	nodeLines = `{range .items[*]}{.metadata.name} {.status.nodeInfo.kubeletVersion} ` +
		`{.status.nodeInfo.containerRuntimeVersion}{"\n"}{end}`
	// A workload counts while it has no pod, as a CronJob between its runs.
	workloads = "pods,deployments.apps,statefulsets.apps,daemonsets.apps,cronjobs.batch"
)

// releaseNumber leaves out a vendor's suffix, which would sort before the release itself.
var releaseNumber = regexp.MustCompile(`[1-9]\d*\.\d+\.\d+`)

// Kubectl runs kubectl on the cluster, and returns its output.
type Kubectl func(args ...string) ([]byte, error)

// ReadVersions asks for the versions of the API server and of the nodes.
func ReadVersions(kubectl Kubectl) (*Cluster, error) {
	out, err := kubectl("get", "--raw=/version")
	if err != nil {
		return nil, err
	}
	var server struct{ GitVersion string }
	if json.Unmarshal(out, &server) != nil || !releaseNumber.MatchString(server.GitVersion) {
		return nil, errors.New("the API server's answer has no version")
	}
	c := &Cluster{Version: releaseNumber.FindString(server.GitVersion)}
	// With a kubeconfig that may not list nodes, the API server's version still counts.
	out, _ = kubectl("get", "nodes", "--output=jsonpath="+nodeLines)
	for line := range strings.Lines(string(out)) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		kubelet, runtime, _ := strings.Cut(rest, " ")
		engine, version, _ := strings.Cut(runtime, "://")
		c.Nodes = append(c.Nodes, Node{Name: text.Printable(name), Software: Software{
			Kubernetes:     releaseNumber.FindString(kubelet),
			Runtime:        text.Printable(strings.ReplaceAll(engine, "cri-o", "crio")),
			RuntimeVersion: releaseNumber.FindString(version),
		}})
	}
	return c, nil
}

// ReadImages asks for the images of all workloads.
func (c *Cluster) ReadImages(kubectl Kubectl) error {
	out, err := kubectl("get", workloads, "--all-namespaces", "--output=jsonpath={.items[*].spec..image}")
	if err != nil {
		return err
	}
	for _, name := range sorted.Set(strings.Fields(string(out))) {
		if volume := (struct{ Reference string }{}); json.Unmarshal([]byte(name), &volume) == nil {
			name = volume.Reference
		}
		// No runtime pulls a name that is invalid.
		if image, err := layout.ParseImage(name); err == nil && !slices.Contains(c.Images, image) {
			c.Images = append(c.Images, image)
		}
	}
	return nil
}

// Registries returns those of the images.
func (c *Cluster) Registries() []string {
	var registries []string
	for _, image := range c.Images {
		registries = append(registries, image.Registry)
	}
	return sorted.Set(registries)
}

// String names the version, the nodes and their runtimes.
func (c *Cluster) String() string {
	var names []string
	for _, node := range c.Nodes {
		names = append(names, node.Name)
	}
	if len(names) == 0 {
		return "Kubernetes " + c.Version
	}
	return fmt.Sprintf("Kubernetes %s with %s, on %s", c.Version, c.runtimes(), someOf(names))
}

func (c *Cluster) runtimes() string {
	var runtimes []string
	for _, node := range c.Nodes {
		runtimes = append(runtimes, node.runtime())
	}
	return strings.Join(sorted.Set(runtimes), " and ")
}

// Fit is how well a bundle suits a cluster. Less is better.
type Fit int

// The fits.
const (
	Same Fit = iota
	OtherRuntime
	LaterPatch
	NextMinor
	NoFit
)

// NeedsUpgrade reports whether only an upgrade takes the control plane to the bundle's version.
func (f Fit) NeedsUpgrade() bool { return f == LaterPatch || f == NextMinor }

// FitOf compares the cluster with what a bundle would install. A runtime that is not named fits.
func (c *Cluster) FitOf(bundled Software) Fit {
	distance, isKnown := versions.Distance(c.Version, bundled.Kubernetes)
	order := versions.Compare(bundled.Kubernetes, c.Version)
	switch {
	case !isKnown || order < 0 || distance > 1:
		return NoFit
	case distance == 1:
		return NextMinor
	case order > 0:
		return LaterPatch
	case bundled.Runtime != "" && slices.ContainsFunc(c.Nodes, bundled.changesRuntime):
		return OtherRuntime
	}
	return Same
}

func (s Software) changesRuntime(node Node) bool {
	return node.Runtime != s.Runtime || s.RuntimeVersion != "" && s.RuntimeVersion != node.RuntimeVersion
}

// maxListed is the most names that one line shows.
const maxListed = 8

func someOf(names []string) string {
	if len(names) <= maxListed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), len(names)-maxListed)
}
