package main

import (
	_ "embed"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// threeNodes is left bare, as its scenario times the deployments.
var threeNodes = &cluster{
	name: "three-nodes", release: "v2.31.0", kubernetes: newerKubernetes,
	hosts:  []host{controlPlane(), worker(), {name: "worker2", groups: []string{nodeGroup}}},
	deploy: func(*lab) {},
}

// compareWithPlain deploys one inventory four times, each time to new machines. In this order, a host that
// gets steadily quicker or slower favours neither way. The ratio means little unless the host is idle.
func compareWithPlain(l *lab) {
	ours := l.timeDeploy()
	l.replaceMachines()
	plain := l.timePlain()
	l.replaceMachines()
	plain += l.timePlain()
	l.replaceMachines()
	ours += l.timeDeploy()

	ratio := ours.Seconds() / plain.Seconds()
	l.say("deploy has taken %s in two runs, and plain kubespray %s: %.2f",
		ours.Round(time.Second), plain.Round(time.Second), ratio)
	l.checkTraffic()
	require.LessOrEqual(l, ratio, 0.75)
}

func (l *lab) timeDeploy() time.Duration {
	l.installSite()
	l.createEnvironment()
	began := time.Now()
	l.deploy()
	return time.Since(began)
}

func (l *lab) timePlain() time.Duration {
	l.preparePlain()
	began := time.Now()
	l.runPlain()
	return time.Since(began)
}

// replaceMachines also lets the disk finish, so that no deployment pays for the one before it.
func (l *lab) replaceMachines() {
	for _, m := range slices.Clone(l.machines) {
		m.destroy()
	}
	l.bootMachines()
	l.run("sync")
}

//go:embed testdata/state.sh
var stateScript string

// sameNodes deploys again to new nodes, with kubespray's own download tasks and Ansible as it comes, and
// compares each with its forerunner.
func sameNodes(l *lab) {
	require.NotContains(l, l.deployTasks(), kubespraysPull)
	for _, h := range l.hosts {
		require.NotEmpty(l, l.machine(h.name).compiledModules(), "on %s", h.name)
	}
	prefetched := l.nodeStates()

	l.spraycan("env", "remove", environment, "--destroy-credentials")
	for _, h := range l.hosts {
		l.machine(h.name).destroy()
		l.boot(h.name)
	}
	l.createEnvironment()
	l.site.sh("SPRAYCAN_STOCK_ANSIBLE=1 spraycan deploy " + environment +
		" -- -e spraycan_prefetch=false -e @" + extraVarsFile)
	require.Contains(l, l.deployTasks(), kubespraysPull)

	for name, state := range l.nodeStates() {
		require.Empty(l, l.machine(name).compiledModules(), "on %s", name)
		require.Equal(l, state, prefetched[name], "on %s", name)
		count := func(kind string) int { return strings.Count("\n"+state, "\n"+kind+" ") }
		l.held("%s has the same %d files, %d images, %d units and %d packages",
			name, count("file"), count("image"), count("unit"), count("package"))
	}
}

// compiledModules lists what the bundle's Ansible has left on a node for its next tasks.
func (m *machine) compiledModules() string { return m.sh("ls /run/spraycan-modules") }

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
