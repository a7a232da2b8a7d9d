package movein

import (
	"embed"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/internal/text"
)

// Playbooks has [PreviewPlaybook] and [KubeconfigPlaybook]. Neither changes a node.
//
//go:embed preview.yml kubeconfig.yml
var Playbooks embed.FS

// PreviewPlaybook runs the node role as a preview. Each host answers with a [Preview].
const PreviewPlaybook = "preview.yml"

// Preview has the lines that the node role's scripts have printed on one host.
type Preview struct{ Lines []string }

func (p Preview) values(kind string) (values []string) {
	for _, line := range p.Lines {
		if value, isKind := strings.CutPrefix(strings.TrimSpace(line), kind+": "); isKind {
			values = append(values, text.Printable(value))
		}
	}
	return values
}

// Previews are by host.
type Previews map[string]Preview

// DeployedBySpraycan reports whether the nodes have no registry to lose, as they pull only from a site already.
func (ps Previews) DeployedBySpraycan() bool {
	for _, p := range ps {
		if !slices.Contains(p.values("found"), "deployed by spraycan") {
			return false
		}
	}
	return len(ps) > 0
}

// Print writes each change once, under the hosts that get it.
func (ps Previews) Print(out io.Writer) {
	var changes []string
	hostsOf := map[string][]string{}
	for _, host := range slices.Sorted(maps.Keys(ps)) {
		for _, change := range ps[host].changes() {
			if hostsOf[change] == nil {
				changes = append(changes, change)
			}
			hostsOf[change] = append(hostsOf[change], host)
		}
	}
	for len(changes) > 0 {
		hosts := hostsOf[changes[0]]
		fmt.Fprintf(out, "On %s, spraycan will:\n", text.Printable(someOf(sorted.Set(hosts))))
		changes = slices.DeleteFunc(changes, func(change string) bool {
			isTheirs := slices.Equal(hostsOf[change], hosts)
			if isTheirs {
				fmt.Fprintln(out, " ", change)
			}
			return isTheirs
		})
	}
	for _, host := range slices.Sorted(maps.Keys(ps)) {
		for _, note := range ps[host].values("note") {
			fmt.Fprintf(out, "%s: %s\n", text.Printable(host), note)
		}
	}
}

func (p Preview) changes() []string {
	changes := p.values("would")
	for _, loss := range p.values("lose") {
		registry, setting, _ := strings.Cut(loss, " ")
		changes = append(changes, "drop "+setting+" from the settings for "+registry)
	}
	return changes
}

// CheckRegistries fails if a node would lose a setting of a registry that a workload depends on.
func (ps Previews) CheckRegistries(pulls Pulls) error {
	hostsOf := map[string][]string{}
	for host, p := range ps {
		for _, loss := range p.values("lose") {
			if registry, _, _ := strings.Cut(loss, " "); pulls.dependsOn(registry) {
				hostsOf[loss] = append(hostsOf[loss], text.Printable(host))
			}
		}
	}
	if len(hostsOf) == 0 {
		return nil
	}
	lines := []string{"workloads may lose their registry, as nodes have settings for it that the inventory lacks:"}
	for _, loss := range slices.Sorted(maps.Keys(hostsOf)) {
		registry, setting, _ := strings.Cut(loss, " ")
		lines = append(lines, fmt.Sprintf("  %s: %s, on %s", registry, setting, someOf(sorted.Set(hostsOf[loss]))))
	}
	lines = append(lines, "no node has been changed; add them to the inventory's containerd_registries_mirrors, "+
		"or carry that registry's images in a bundle")
	return fault.Missing.Errorf("%s", strings.Join(lines, "\n"))
}

// PrintVersions says what kubespray will do to the versions of the cluster.
func (c *Cluster) PrintVersions(out io.Writer, bundled Software, upgradesControlPlane bool) {
	switch {
	case c.Version == bundled.Kubernetes:
		fmt.Fprintf(out, "Kubernetes stays at %s.\n", c.Version)
	case upgradesControlPlane:
		fmt.Fprintf(out, "Kubernetes goes from %s to %s.\n", c.Version, bundled.Kubernetes)
	default:
		fmt.Fprintf(out, "The kubelets get %s, and the control plane stays at %s.\n", bundled.Kubernetes, c.Version)
	}
	if slices.ContainsFunc(c.Nodes, bundled.changesRuntime) {
		fmt.Fprintf(out, "The runtime goes from %s to %s.\n", c.runtimes(), bundled.runtime())
	}
}
