package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// Snapshots.
const (
	bare     = "bare"
	deployed = "deployed"
	upgraded = "upgraded"
	scaled   = "scaled"
)

// deploy takes a bare machine to a cluster, with the two commands that an operator types.
func (l *lab) deploy() error {
	began := time.Now()
	m, err := l.startMachine(controlPlane, bare)
	if err != nil {
		return err
	}
	return steps(
		l.serve,
		func() error { return os.RemoveAll(l.path("site", "environments", environment)) }, // of a run that failed
		func() error { return l.writeInventory() },
		func() error {
			return finish(l.operate("env", "create", environment, "-i", l.path("work", "inventory")))
		},
		func() error { return finish(l.operate("deploy", environment)) },
		func() error { return l.awaitReady(controlPlane) },
		func() error { return m.save(deployed) },
		func() error { return l.checkSelfContained(began) },
	)
}

// resume returns a machine as an earlier phase left it, from its snapshot if it does not run.
func (l *lab) resume(n node, snapshot string) (*machine, error) {
	if err := l.serve(); err != nil {
		return nil, err
	}
	if m := l.machines[n.name()]; m != nil {
		return m, nil
	}
	m, err := l.startMachine(n, snapshot)
	if err != nil {
		return nil, err
	}
	return m, l.awaitReady(n)
}

// kubectl runs the environment's kubectl, with its kubeconfig.
func (l *lab) kubectl(args ...string) (string, error) {
	return output(l.operate(append([]string{"exec", environment, "--", "kubectl"}, args...)...))
}

func (l *lab) awaitReady(n node) error {
	err := eventually(10*time.Minute, func() error {
		_, err := l.kubectl("wait", "--for=condition=Ready", "node/"+n.name())
		return err
	})
	if err == nil {
		l.held("%s is Ready", n.name())
	}
	return err
}

func (l *lab) smoke() error {
	began := time.Now()
	m, err := l.resume(controlPlane, deployed)
	if err != nil {
		return err
	}
	return steps(l.checkSmoke, l.checkAnsible, m.checkSources, func() error { return l.checkSelfContained(began) })
}

func (l *lab) checkSmoke() error {
	if err := finish(l.operate("smoke", environment, "--timeout", "10m")); err != nil {
		return err
	}
	l.held("smoke passes")
	return nil
}

func (l *lab) checkAnsible() error {
	about, err := output(l.operate("exec", environment, "--", "ansible-playbook", "--version"))
	if err != nil {
		return err
	}
	if !strings.Contains(about, "ansible python module location = "+l.path("site")) || !strings.Contains(about, "("+l.path("site")) {
		return fmt.Errorf("the environment's Ansible and Python are not both in the site: %s", about)
	}
	version, _, _ := strings.Cut(about, "\n")
	l.held("%s and its Python are the bundle's", version)
	return nil
}

// checkSources asks the node's own programs where its packages and images come from.
func (m *machine) checkSources() error {
	const site = "https://" + siteAddress + "/"
	if err := m.run(strings.Join([]string{
		"set -ex",
		"for package in python3 iputils-ping ca-certificates conntrack; do apt-cache policy $package | grep -A1 -F '***' | grep -F " + site + "; done",
		"grep -rF " + site + " /etc/containerd/certs.d",
		"if grep -rE 'http://|skip_verify = true' /etc/containerd/certs.d; then exit 1; fi",
		"curl --fail --silent --show-error " + site + "healthz",
	}, "\n")); err != nil {
		return err
	}
	m.lab.held("%s has its OS packages and images from the site, over verified TLS", m.name())
	return nil
}

// scale adds a worker that the inventory did not have when the bundle was built.
func (l *lab) scale() error {
	began := time.Now()
	first, err := l.resume(controlPlane, upgraded)
	if err != nil {
		return err
	}
	added, err := l.startMachine(worker, bare)
	if err != nil {
		return err
	}
	return steps(
		func() error { return l.writeInventory(worker) },
		func() error { return finish(l.operate("scale", environment, "--", "--limit", worker.name())) },
		func() error { return l.awaitReady(worker) },
		func() error { return l.runPod("on-the-worker", worker) },
		l.checkSmoke, added.checkSources,
		func() error { return first.save(scaled) },
		func() error { return added.save(scaled) },
		func() error { return l.checkSelfContained(began) },
	)
}

func (l *lab) reset() error {
	began := time.Now()
	for _, n := range []node{controlPlane, worker} {
		if _, err := l.resume(n, scaled); err != nil {
			return err
		}
	}
	if err := finish(l.operate("reset", environment, "--yes")); err != nil {
		return err
	}
	for _, m := range l.machines {
		if err := m.run("! pgrep -x 'kubelet|containerd|kube-apiserver|etcd' && ! test -e /etc/kubernetes"); err != nil {
			return err
		}
	}
	l.held("reset leaves no cluster on either machine")
	return l.checkSelfContained(began)
}
