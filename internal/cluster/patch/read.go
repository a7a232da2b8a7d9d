// Package patch keeps the nodes' operating systems up to date. [Survey] says what they have, so that a
// bundle can carry their updates, and [Apply] installs those.
package patch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/preflight"
	"github.com/spraycan/spraycan/internal/kubespray/upkeep"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

// host is one machine, as it has described itself.
type host struct {
	manifests.SurveyedHost
	packages []manifests.InstalledPackage
	// node is its name in Kubernetes, or "" if it has no kubelet.
	node string
	// isThisHost is set for the one that runs this command.
	isThisHost bool
}

// readHosts asks the hosts within the user's --limit what they have. It fails unless all answer.
func readHosts(ctx context.Context, s *deploy.Session) ([]host, error) {
	chosen, err := s.Hosts()
	if err != nil {
		return nil, err
	}
	names := upkeep.Sort(chosen).All
	if len(names) == 0 {
		return nil, errors.New("the --limit leaves no host of the cluster")
	}
	step := osStep("list")
	step.LimitSeconds = upkeep.LookSeconds
	answers, err := ask(ctx, s, "listing what the hosts have", names, step)
	if err != nil {
		return nil, fmt.Errorf("%w\nnothing has changed; mend this, or leave a host out with -- --limit '!HOST'", err)
	}
	hosts := make([]host, len(names))
	for i, name := range names {
		hosts[i], err = parseHost(name, answers[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return hosts, nil
}

func parseHost(name string, answer upkeep.Answer) (host, error) {
	h := host{
		SurveyedHost: manifests.SurveyedHost{
			Name:     name,
			OS:       platform.FromOSRelease(answer.Value("os")),
			Arch:     platform.Arch(answer.Value("machine")),
			Kernel:   answer.Value("kernel"),
			Kernels:  answer.Values("installed-kernel"),
			Versions: pairs(answer.Values("version")),
			Streams:  pairs(answer.Values("stream")),
		},
		node:       answer.Value("node"),
		isThisHost: answer.Value("network") == preflight.OwnNetwork(),
	}
	for _, line := range answer.Values("package") {
		var installed manifests.InstalledPackage
		if err := installed.UnmarshalText([]byte(line)); err != nil {
			return host{}, err
		}
		h.packages = append(h.packages, installed)
	}
	slices.SortFunc(h.packages, manifests.InstalledPackage.Compare)
	h.packages = slices.Compact(h.packages)
	return h, nil
}

// pairs reads lines of a key, and perhaps a value.
func pairs(lines []string) map[string]string {
	values := map[string]string{}
	for _, line := range lines {
		key, value, _ := strings.Cut(line, " ")
		values[key] = value
	}
	return values
}

func osStep(words ...string) upkeep.Step {
	return upkeep.Step{Words: append([]string{upkeep.OS}, words...)}
}

// ask runs a step that changes nothing, and fails unless it succeeds on each host.
func ask(
	ctx context.Context, s *deploy.Session, purpose string, hosts []string, step upkeep.Step,
) (map[string]upkeep.Answer, error) {
	return runStep(ctx, s, deploy.Play{Purpose: purpose, Hosts: hosts, Vars: step, ReadOnly: true})
}

// change runs a step that changes one host.
func change(ctx context.Context, s *deploy.Session, purpose, host string, step upkeep.Step) (upkeep.Answer, error) {
	answers, err := runStep(ctx, s, deploy.Play{Purpose: purpose, Hosts: []string{host}, Vars: step})
	return answers[host], err
}

func runStep(ctx context.Context, s *deploy.Session, play deploy.Play) (map[string]upkeep.Answer, error) {
	play.Files = upkeep.Files()
	play.Playbook = upkeep.StepPlaybook
	answers, err := deploy.Ask[upkeep.Answer](ctx, s, play)
	if err != nil {
		return nil, err
	}
	return answers, upkeep.Failures(answers, play.Hosts)
}

// some joins the first few of a list.
func some(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
