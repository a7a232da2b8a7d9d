package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
)

// result is a row of the table that ends a run.
type result struct {
	name string
	took time.Duration
	load string
	err  error
}

// runGroups runs each group of scenarios on a cluster of its own, and prints their times.
func runGroups(ctx context.Context, o options, groups [][]scenario) error {
	var results []result
	for _, group := range groups {
		if ctx.Err() != nil {
			break
		}
		l, err := openLab(ctx, o, group[0].cluster)
		if err != nil {
			return err
		}
		results = append(results, l.runGroup(group)...)
	}
	var failed error
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSCENARIO\tRESULT\tTIME\tLOAD")
	for _, r := range results {
		verdict := "passed"
		if r.err != nil {
			verdict = "FAILED"
			failed = errors.New("not all scenarios passed")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", r.name, verdict, r.took, r.load)
	}
	return errors.Join(table.Flush(), failed, ctx.Err())
}

// openLab gives a run its log, which stays, and a directory, which does not.
func openLab(ctx context.Context, o options, c *cluster) (*lab, error) {
	for _, dir := range []string{"cache", "logs", "runs"} {
		if err := os.MkdirAll(filepath.Join(o.state, dir), 0o755); err != nil {
			return nil, err
		}
	}
	name := fmt.Sprintf("%s-%s-%d.log", c.name, time.Now().Format("0102-1504"), os.Getpid())
	log, err := os.Create(filepath.Join(o.state, "logs", name))
	if err != nil {
		return nil, err
	}
	dir, remove, err := fileio.Scratch(filepath.Join(o.state, "runs"), "run-")
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	l := &lab{options: o, ctx: ctx, cluster: c, hosts: c.hosts, dir: dir, log: log, began: time.Now()}
	l.Cleanup(func() { log.Close() })
	l.Cleanup(remove)
	l.say("cluster %s; its log is %s", c.name, log.Name())
	return l, nil
}

func (l *lab) runGroup(group []scenario) []result {
	defer l.close()
	if l.keep {
		defer l.wait()
	}
	setup := l.measure("(cluster "+l.cluster.name+")", l.setUp)
	results := []result{setup}
	for _, s := range group {
		if setup.err != nil || l.ctx.Err() != nil {
			break
		}
		l.say("scenario %s", s.name)
		results = append(results, l.measure(s.name, func() { l.runScenario(s) }))
		// The first scenario also answers for the deployment, but none for the one before it.
		l.forgetMisses()
		l.takeAttempts()
	}
	return results
}

func (l *lab) setUp() {
	l.buildClusterBundle()
	switch {
	case l.cluster.bundleOnly:
	case l.reuse && l.isSaved():
		l.bootSavedCluster()
	case l.reuse:
		l.deployCluster()
		l.saveCluster()
	default:
		l.deployCluster()
	}
}

func (l *lab) deployCluster() {
	l.bootCluster()
	if l.cluster.deploy != nil {
		l.cluster.deploy(l)
		return
	}
	l.installSite()
	l.createEnvironment()
	l.deploy()
}

func (l *lab) runScenario(s scenario) {
	s.steps(l)
	if !l.cluster.bundleOnly {
		l.checkSmoke()
		l.checkNoMiss()
		l.checkNothingLeft()
	}
}

func (l *lab) measure(name string, steps func()) result {
	began := time.Now()
	err := try(steps)
	r := result{name: name, took: since(began), load: loadAverage(), err: err}
	if err != nil {
		l.say("FAILED: %s: %v", name, err)
		l.logState()
		return r
	}
	l.say("passed: %s, in %s at a load of %s", name, r.took, r.load)
	return r
}

// loadAverage returns that of the last five minutes, as times mean little without it.
func loadAverage() string {
	averages, err := os.ReadFile("/proc/loadavg")
	if err != nil {
		return "unknown"
	}
	return strings.Fields(string(averages))[1]
}

// logState adds to the log what is needed to find the cause of a failure once the machines are gone.
func (l *lab) logState() {
	const script = `set +e
journalctl --no-pager --lines=40 --unit=kubelet --unit=containerd --unit=etcd --unit=spraycan
test -e /etc/kubernetes/admin.conf || exit 0
export KUBECONFIG=/etc/kubernetes/admin.conf
kubectl --request-timeout=10s get nodes,pods --all-namespaces --output=wide
kubectl --request-timeout=10s get events --all-namespaces --field-selector=type=Warning`
	l.say("attempts to leave that no check has seen: %v", l.takeAttempts())
	for _, m := range l.machines {
		_ = try(func() { m.sh(script) }) // The log has its failure too.
	}
}

// wait keeps the machines until a signal comes.
func (l *lab) wait() {
	for _, m := range l.machines {
		l.say("%s: %s", m.Name, m.ShellCommand())
	}
	l.say("kept, with the spec in %s; end it with Ctrl-C or `kill %d`", l.dir, os.Getpid())
	<-l.ctx.Done()
}

// exportBundle leaves what `spraycan rehearse` needs for a cluster in a directory.
func exportBundle(ctx context.Context, o options, c *cluster) error {
	if err := os.Mkdir(o.bundleDir, 0o755); err != nil {
		return err
	}
	l, err := openLab(ctx, o, c)
	if err != nil {
		return err
	}
	defer l.close()
	l.dir = o.bundleDir
	return try(func() {
		l.buildClusterBundle()
		l.say("in %s: sudo spraycan rehearse %s -i %s --pub %s --image %s",
			l.dir, clusterBundle, inventoryDir, publicKey, l.baseRoot())
	})
}
