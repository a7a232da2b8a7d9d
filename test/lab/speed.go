package main

import (
	_ "embed"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// threeNodes is first deployed by plain kubespray, from nginx and docker-registry.
var threeNodes = &cluster{
	name: "three-nodes", release: "v2.31.0", kubernetes: newerKubernetes,
	hosts:  []host{controlPlane(), worker(), {name: "worker2", groups: []string{nodeGroup}}},
	deploy: deployPlain,
}

// compareWithPlain deploys the same inventory to new machines. Its ratio means little unless the host is idle.
func compareWithPlain(l *lab) {
	for _, m := range slices.Clone(l.machines) {
		m.destroy()
	}
	l.bootMachines()
	l.installSite()
	l.createEnvironment()
	began := time.Now()
	l.deploy()
	ratio := time.Since(began).Seconds() / l.plainTook.Seconds()
	l.say("deploy has taken %s, and plain kubespray %s: %.2f", since(began), l.plainTook.Round(time.Second), ratio)
	l.checkTraffic()
	require.LessOrEqual(l, ratio, 0.75)
}

//go:embed testdata/state.sh
var stateScript string

// sameNodes deploys again to new nodes, with kubespray's own download tasks, and compares each with its forerunner.
func sameNodes(l *lab) {
	require.NotContains(l, l.deployTasks(), kubespraysPull)
	prefetched := l.nodeStates()

	l.spraycan("env", "remove", environment, "--destroy-credentials")
	for _, h := range l.hosts {
		l.machine(h.name).destroy()
		l.boot(h.name)
	}
	l.createEnvironment()
	l.playbook("deploy", "--", "-e", "spraycan_prefetch=false")
	require.Contains(l, l.deployTasks(), kubespraysPull)

	for name, state := range l.nodeStates() {
		require.Equal(l, state, prefetched[name], "on %s", name)
		count := func(kind string) int { return strings.Count("\n"+state, "\n"+kind+" ") }
		l.held("%s has the same %d files, %d images, %d units and %d packages",
			name, count("file"), count("image"), count("unit"), count("package"))
	}
}

// kubespraysPull is the name of the task in which kubespray pulls an image.
const kubespraysPull = "Download image if required"

func (l *lab) deployTasks() string {
	return l.site.sh("grep --no-filename ^TASK " + siteDir + "/environments/" + environment + "/logs/*deploy*")
}

// nodeStates describes each host, once it has run a workload.
func (l *lab) nodeStates() map[string]string {
	l.checkTraffic()
	l.checkSmoke()
	states := map[string]string{}
	for _, h := range l.hosts {
		states[h.name] = l.machine(h.name).sh(stateScript)
	}
	return states
}
