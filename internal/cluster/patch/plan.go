package patch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray/upkeep"
	"github.com/spraycan/spraycan/internal/text"
)

// state is how far a host is from being up to date.
type state struct {
	// updates are the packages that its package manager would install, and keptBack those that it cannot.
	updates, keptBack []string
	// rebootReason is empty if all that is installed also runs.
	rebootReason string
}

func parseState(answer upkeep.Answer) state {
	return state{
		updates:      answer.Values("update"),
		keptBack:     answer.Values("kept-back"),
		rebootReason: text.Printable(answer.Value("reboot")),
	}
}

// task is the work on one host.
type task struct {
	host
	state
	// isCore is set for a host of the control plane or etcd.
	isCore bool
	// isResumed is set for a node that an earlier run did not finish.
	isResumed bool
}

// newTasks returns a task for each host, in the order in which to do them.
func (p *patcher) newTasks(ctx context.Context, hosts []host) ([]*task, error) {
	var nodes []object
	if slices.ContainsFunc(hosts, func(h host) bool { return h.node != "" }) {
		var err error
		nodes, err = p.list(ctx, "nodes")
		if err != nil {
			return nil, fmt.Errorf("%w\nnothing has changed; nodes are patched only while their cluster answers", err)
		}
	}
	// With one node, the pods have nowhere to go.
	p.NoDrain = p.NoDrain || len(nodes) == 1
	var tasks []*task
	for _, h := range hosts {
		at := slices.IndexFunc(nodes, func(node object) bool { return node.Metadata.Name == h.node })
		if h.node != "" && at < 0 {
			return nil, fmt.Errorf("%s has a kubelet, but the cluster has no node %s\n"+
				"nothing has changed; leave the host out with -- --limit '!%[1]s'", h.Name, text.Printable(h.node))
		}
		tasks = append(tasks, &task{
			host: h, isCore: slices.Contains(p.core, h.Name), isResumed: at >= 0 && nodes[at].mark() != "",
		})
	}
	slices.SortStableFunc(tasks, func(a, b *task) int { return cmp.Compare(a.rank(), b.rank()) })
	return tasks, nil
}

// rank puts workers before the control plane, so that a bad update shows where it does the least harm.
func (t *task) rank() int {
	switch {
	case t.isResumed:
		return 0
	case t.isThisHost:
		return 3
	case t.isCore:
		return 2
	}
	return 1
}

// readStates asks each package manager what it would do.
func (p *patcher) readStates(ctx context.Context, tasks []*task, step upkeep.Step) error {
	answers, err := ask(ctx, p.Session, "looking for updates", hostNames(tasks), step)
	if err != nil {
		return err
	}
	for _, t := range tasks {
		t.state = parseState(answers[t.Name])
		p.Log().Printf("%s: %s", t.Name, t.describe())
	}
	return nil
}

func (t *task) describe() string {
	var parts []string
	if t.isResumed {
		parts = append(parts, "an earlier run did not finish it")
	}
	if len(t.updates) > 0 {
		parts = append(parts, fmt.Sprintf("%d to install (%s)", len(t.updates), some(t.updates)))
	}
	if len(t.keptBack) > 0 {
		parts = append(parts, fmt.Sprintf("%d kept back (%s)", len(t.keptBack), some(t.keptBack)))
	}
	if t.rebootReason != "" {
		parts = append(parts, "needs a reboot, as "+t.rebootReason)
	}
	return cmp.Or(strings.Join(parts, "; "), "up to date")
}

func (p *patcher) needsReboot(t *task) bool { return t.rebootReason != "" && !p.NoReboot }

func (p *patcher) needsWork(t *task) bool {
	return len(t.updates) > 0 || p.needsReboot(t) || t.isResumed
}

func hostNames(tasks []*task) []string {
	names := make([]string, len(tasks))
	for i, t := range tasks {
		names[i] = t.Name
	}
	return names
}
