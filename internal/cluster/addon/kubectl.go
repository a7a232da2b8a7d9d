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
	"time"

	"github.com/spraycan/spraycan/internal/process"
)

// output runs a command to its end. Its complaint is the error.
func output(ctx context.Context, command *exec.Cmd, input []byte) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(input), &stdout, &stderr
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
	out, err = m.kubectl(ctx, nil, "get", "nodes", `--output=jsonpath={range .items[*]}{.metadata.name} {.status.nodeInfo.containerRuntimeVersion}{"\n"}{end}`)
	for line := range strings.Lines(string(out)) {
		name, runtime, _ := strings.Cut(line, " ")
		f.nodes, f.docker = append(f.nodes, name), f.docker || strings.HasPrefix(runtime, "docker:")
	}
	return f, err
}

// notYet is a failure that may pass.
type notYet struct{ error }

// until tries again for as long as try says not yet, and tells each new reason.
func (m *Manager) until(ctx context.Context, try func() error) error {
	deadline, told := time.Now().Add(m.Timeout), ""
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 3*time.Second) {
		err := try()
		if _, passing := errors.AsType[notYet](err); !passing || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still, after %s: %w\nmend that and run the command again, or allow more time with `spraycan addon apply --timeout`", m.Timeout, err)
		}
		if reason := firstLine(err.Error()); reason != told && pause > time.Second {
			told = reason
			m.Log.Printf("  waiting: %s", reason)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func firstLine(s string) string {
	if line, _, more := strings.Cut(strings.TrimSpace(s), "\n"); more {
		return line + " ..."
	}
	return strings.TrimSpace(s)
}
