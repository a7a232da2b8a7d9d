package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/debian"
)

// patchNodes surveys nodes that were made from Debian's release suite alone, and gives them its security updates.
func patchNodes(l *lab) {
	first := l.loadLock()
	judge := l.upstreamApt()
	lacking := l.upgradesOf(judge, "worker1")
	unasked := slices.DeleteFunc(slices.Clone(lacking), func(u update) bool {
		isCarried := slices.ContainsFunc(first.Artifacts, func(a manifests.Artifact) bool { return a.Name == u.name })
		return isCarried || !u.isSecurity
	})
	require.NotEmpty(l, unasked, "Debian has no security update for a package that kubespray does not ask for")
	l.held("worker1 lacks %d updates; these are for security, and not in the first bundle: %v", len(lacking), unasked)

	bundle := l.installSurveyedDelta()
	shown := l.site.sh("spraycan patch " + environment + " --bundle " + bundle + " --dry-run 2>&1")
	require.Contains(l, shown, fmt.Sprintf("worker1: %d to install", len(lacking)))
	require.Equal(l, lacking, l.upgradesOf(judge, "worker1"))

	before := l.startWeb()
	l.startCalling()
	l.patchStopsAtWorker(bundle)
	require.NotEmpty(l, l.upgradesOf(judge, "cp1"))

	l.playbook("upgrade", "--skip-snapshot", "--skip-preflight", "--", "--limit=cp3", "--tags=system-upgrade",
		"-e", `{"system_upgrade": true, "system_upgrade_reboot": "never", "skip_downloads": true}`)
	require.Empty(l, l.upgradesOf(judge, "cp3"))
	l.held("kubespray's system_upgrade has left cp3 nothing to upgrade")

	for _, h := range l.hosts {
		l.machine(h.name).sh("touch /run/before-patch")
	}
	l.machine("cp3").sh("touch /run/reboot-required")
	l.machine("worker1").sh("systemctl enable --now kubelet")
	l.playbook("patch")
	for _, h := range l.hosts {
		require.Empty(l, l.upgradesOf(judge, h.name), "on %s", h.name)
		l.say("%s: %s", h.name, l.machine(h.name).sh("test -e /run/before-patch && echo not rebooted || echo rebooted"))
	}
	l.machine("cp3").sh("test ! -e /run/before-patch")
	l.machine("worker1").sh("test -e /run/before-patch")
	require.NotRegexp(l, `spraycan/patch|unschedulable`, l.kubectl("get", "nodes", "--output=json"))
	l.held("against all of Debian, apt has nothing left to upgrade on %d hosts, and none is cordoned", len(l.hosts))
	l.checkCallsAnswered(before)
	l.kubectl("delete", "deployment/web", "--cascade=foreground")
}

func (l *lab) loadLock() *manifests.Lock {
	lock, err := manifests.LoadLock(l.path(manifests.LockFile))
	l.must(err)
	return lock
}

// installSurveyedDelta carries a survey out and its updates in, and returns their bundle.
func (l *lab) installSurveyedDelta() string {
	l.spraycan("survey", environment, "-o", "survey.json")
	l.write(l.path("survey.json"), l.site.run("cat", "survey.json"))
	survey, err := manifests.LoadSurvey(l.path("survey.json"))
	l.must(err)
	require.Len(l, survey.Hosts, len(l.hosts))
	require.Equal(l, l.cluster.kubernetes, survey.Hosts[0].Versions["kubelet"])
	require.Contains(l, strings.Join(survey.Images, " "), "kube-apiserver")

	spec := l.path(manifests.SpecFile)
	l.write(spec, l.merge(string(l.read(spec)), "survey: [survey.json]"))
	l.builder("refresh")
	l.buildLocked(".", "patches.tar", "--since", clusterBundle)
	l.held("the survey is %s, and its delta %s", l.size("survey.json"), l.size("patches.tar"))
	l.site.install("patches.tar")
	return fmt.Sprintf("lab/%d", l.loadLock().Sequence)
}

// patchStopsAtWorker has the first node refuse its drain, and then come up from its reboot with no kubelet.
func (l *lab) patchStopsAtWorker(bundle string) {
	fails := "! spraycan patch " + environment + " --bundle " + bundle + " --timeout 2m -- -e @" + extraVarsFile + " 2>&1"
	cordoned := func() string {
		return l.kubectl("get", "nodes", "--field-selector=spec.unschedulable=true", "--output=name")
	}
	pod := l.createPod(webImage, "worker1", "sleep", "inf")
	require.Contains(l, l.site.sh(fails), pod)
	require.Empty(l, cordoned())
	l.kubectl("delete", "pod", pod, "--now")
	l.held("a pod with no controller stops the drain, and its node is uncordoned")

	l.machine("worker1").sh("systemctl disable kubelet; touch /run/reboot-required")
	require.Regexp(l, "(?s)worker1 is up.*patching worker1: it has not come back", l.site.sh(fails))
	require.Equal(l, "node/worker1", cordoned())
	l.held("patch stops at worker1, which has rebooted and is not back, and leaves it cordoned")
}

// upstreamApt returns this host's apt, with all suites of the nodes' Debian.
func (l *lab) upstreamApt() *debian.Apt {
	apt, err := debian.NewApt(l.path("judge"), "amd64")
	l.must(err)
	sources := ""
	for _, suite := range l.debian.Suites {
		sources += fmt.Sprintf("deb [signed-by=%s check-date=no] %s %s main\n", debian.Keyring, l.debianURL, suite)
	}
	l.must(apt.Write("etc/apt/sources.list", sources))
	_, err = apt.Get("update", "--error-on=any", "-o", "Acquire::http::Proxy=DIRECT", "-o", "Acquire::By-Hash=no")
	l.must(err)
	return apt
}

// update is a package that apt would install.
type update struct {
	name       string
	isSecurity bool
}

func (u update) String() string { return u.name }

var aptInstalls = regexp.MustCompile(`(?m)^Inst (\S+) (.*)`)

// upgradesOf returns what apt would do to a host's packages. It fails if apt would remove or leave out any.
func (l *lab) upgradesOf(apt *debian.Apt, host string) (upgrades []update) {
	l.must(apt.Write("status", l.machine(host).run("cat", "/var/lib/dpkg/status")+"\n"))
	plan, err := apt.Get("--simulate", "--no-install-recommends", "dist-upgrade")
	l.must(err)
	require.Contains(l, plan, " 0 to remove and 0 not upgraded")
	for _, match := range aptInstalls.FindAllStringSubmatch(plan, -1) {
		upgrades = append(upgrades, update{match[1], strings.Contains(match[2], "Debian-Security")})
	}
	return upgrades
}
