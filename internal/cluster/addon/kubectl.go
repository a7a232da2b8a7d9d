package addon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/process"
)

// output runs a command to its end, and returns its output. If it fails, the error is what it printed.
func output(ctx context.Context, command *exec.Cmd, input []byte) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	command.Stdin = bytes.NewReader(input)
	command.Stdout = &stdout
	command.Stderr = &stderr
	err := process.Run(command)
	if _, exited := errors.AsType[*process.ExitError](err); exited {
		err = errors.New(cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return stdout.Bytes(), cmp.Or(ctx.Err(), err)
}

func (m *Manager) kubectl(ctx context.Context, input []byte, args ...string) ([]byte, error) {
	command, err := m.Cluster.Command("kubectl", args...)
	if err != nil {
		return nil, err
	}
	return output(ctx, command, input)
}

// get returns objects as the cluster has them.
func (m *Manager) get(ctx context.Context, input []byte, args ...string) ([]live, error) {
	out, err := m.kubectl(ctx, input, append([]string{"get", "--output=json", "--ignore-not-found"}, args...)...)
	if err != nil || len(bytes.TrimSpace(out)) == 0 {
		return nil, err
	}
	var found struct {
		live
		Items []live
	}
	if err := json.Unmarshal(out, &found); err != nil {
		return nil, fmt.Errorf("reading kubectl's answer: %w", err)
	}
	if found.Kind != "List" {
		return []live{found.live}, nil
	}
	return found.Items, nil
}

// lookUp returns those of the objects that exist.
func (m *Manager) lookUp(ctx context.Context, ids []identity) ([]live, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return m.get(ctx, stubs(ids), "--filename=-")
}

// lookUpWhole is lookUp with who has set each field, for objects whose kind may be gone. Those that are
// being deleted count as gone. It asks for one kind at a time, as one that is gone fails the whole request.
func (m *Manager) lookUpWhole(ctx context.Context, ids []identity) (all []live, err error) {
	args := []string{"--filename=-"}
	if serverSide.Allows(m.facts.version) {
		args = append(args, "--show-managed-fields")
	}
	byKind := map[string][]identity{}
	for _, id := range ids {
		kind := id.Kind + " " + id.APIVersion
		byKind[kind] = append(byKind[kind], id)
	}
	seen := map[string]bool{}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		found, err := m.get(ctx, stubs(byKind[kind]), args...)
		if err != nil && !isKindGone(err) {
			return nil, err
		}
		for _, l := range found {
			if l.Metadata.DeletionTimestamp == "" && !seen[l.Metadata.UID] {
				seen[l.Metadata.UID] = true
				all = append(all, l)
			}
		}
	}
	return all, nil
}

// kindGone matches what kubectl says of an object whose kind is gone.
var kindGone = regexp.MustCompile(
	`(?m)^(.*(no matches for kind|could not find the requested resource)|ensure CRDs are installed|[Ww]arning:).*$`)

func isKindGone(err error) bool {
	return strings.TrimSpace(kindGone.ReplaceAllString(err.Error(), "")) == ""
}

// facts are what a run needs to know of the cluster.
type facts struct {
	version string
	nodes   []string
	docker  bool
}

func (m *Manager) readFacts(ctx context.Context) (f facts, err error) {
	var version struct{ GitVersion string }
	out, err := m.kubectl(ctx, nil, "get", "--raw=/version", "--request-timeout=30s")
	if err != nil {
		return f, fmt.Errorf("cannot reach the cluster: %w", err)
	}
	if err := json.Unmarshal(out, &version); err != nil {
		return f, fmt.Errorf("the cluster's version: %w", err)
	}
	f.version = version.GitVersion
	const runtimes = `{range .items[*]}{.metadata.name} {.status.nodeInfo.containerRuntimeVersion}{"\n"}{end}`
	out, err = m.kubectl(ctx, nil, "get", "nodes", "--output=jsonpath="+runtimes)
	for line := range strings.Lines(string(out)) {
		name, runtime, _ := strings.Cut(line, " ")
		f.nodes = append(f.nodes, name)
		if strings.HasPrefix(runtime, "docker:") {
			f.docker = true
		}
	}
	return f, err
}
