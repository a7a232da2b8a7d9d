package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/upstream"
)

// buildDelta refreshes the spec to the next Kubernetes, and builds what the first bundle lacks.
func (l *lab) buildDelta(releases *upstream.Server) error {
	spec, err := os.ReadFile(l.path("work", manifests.SpecFile))
	if err != nil {
		return err
	}
	// This copy only tells the upstream what to have ready.
	const next = "next.yaml"
	return steps(
		func() error {
			return write(l.path("work", next), string(spec)+"vars: {kube_version: "+nextKubeVersion+"}\n", 0o644)
		},
		func() error { return l.publishPlan(releases, next) },
		func() error { return finish(l.builder("refresh", "--set", "kube_version="+nextKubeVersion)) },
		func() error {
			return finish(l.builder("build", "--locked", "--since", "lab.tar", "--key", "spraycan.key", "-o", "delta.tar"))
		},
		func() error { return l.reportSize("lab.tar") },
		func() error { return l.reportSize("delta.tar") },
	)
}

func (l *lab) reportSize(name string) error {
	info, err := os.Stat(l.path("work", name))
	if err == nil {
		l.held("%s is %s", name, text.Size(info.Size()))
	}
	return err
}

// upgrade installs the delta under the running server, and takes the running cluster to it.
func (l *lab) upgrade() error {
	began := time.Now()
	m, err := l.resume(controlPlane, deployed)
	if err != nil {
		return err
	}
	return steps(
		func() error { return l.checkVersion(kubeVersion) },
		func() error { return finish(l.operate("install", l.path("work", "delta.tar"), "--no-start")) },
		func() error { return finish(l.operate("upgrade", environment, "--bundle", "lab/2")) },
		func() error { return l.awaitReady(controlPlane) },
		func() error { return l.checkVersion(nextKubeVersion) },
		l.checkSmoke,
		func() error { return m.save(upgraded) },
		func() error { return l.checkSelfContained(began) },
	)
}

// checkVersion asks the kubelet and the API server which version they are.
func (l *lab) checkVersion(version string) error {
	kubelet, err := l.kubectl("get", "node", controlPlane.name(), "--output=jsonpath={.status.nodeInfo.kubeletVersion}")
	if err != nil {
		return err
	}
	server, err := l.kubectl("get", "--raw", "/version")
	if err != nil {
		return err
	}
	if !strings.HasPrefix(kubelet, "v"+version) || !strings.Contains(server, `"v`+version) {
		return fmt.Errorf("the cluster should run %s, but its kubelet is %s and its API server says %s", version, kubelet, server)
	}
	l.held("the kubelet and the API server are %s", version)
	return nil
}
