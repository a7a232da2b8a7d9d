package main

import (
	_ "embed"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// upgrade takes a running cluster to the next kubespray and Kubernetes from a delta, while the site's
// host keeps calling a workload as a load balancer would.
func upgrade(l *lab) {
	const release, delta = "v2.31.0", "delta.tar"
	// This spec only tells the upstream what to have ready.
	l.servePlan("next.yaml", l.merge(l.clusterSpec(release), "vars: {kube_version: "+newerKubernetes+"}"))
	l.builder("refresh", "--kubespray", l.releaseDir(release), "--set", "kube_version="+newerKubernetes)
	l.buildLocked(".", delta, "--since", clusterBundle)
	l.held("the delta is %s, on a bundle of %s", l.size(delta), l.size(clusterBundle))
	l.checkPatchedInsideGzip(delta)

	l.checkVersion(olderKubernetes)
	before := l.startWeb()
	l.startCalling()
	l.site.install(delta)
	l.playbook("upgrade", "--bundle", "lab/2")
	l.checkVersion(newerKubernetes)
	require.Regexp(l, `"kubespray": ?"v?2\.31\.0"`, l.spraycan("env", "show", environment, "--json"))
	l.checkCallsAnswered(before)
	// The drains have left both pods on one node.
	l.kubectl("delete", "deployment/web", "--cascade=foreground")
	l.checkTraffic()
}

// checkPatchedInsideGzip fails unless a delta has the API server's layer as a patch on what is inside other gzip.
func (l *lab) checkPatchedInsideGzip(delta string) {
	file, err := os.Open(l.path(delta))
	l.must(err)
	defer file.Close()
	m, err := bundle.Peek(file)
	l.must(err)
	carried := m.Carried()
	var images []string
	var whole, stored int64
	for image := range m.Lock.All(manifests.KindImage) {
		for _, layer := range image.Parts {
			entry := carried[layer.Blob]
			isUnpacked := func(source bundle.Source) bool { return source.Unpacked > 0 }
			if strings.HasSuffix(layer.MediaType, "gzip") && slices.ContainsFunc(entry.Sources, isUnpacked) {
				images = append(images, image.Ref)
				whole += layer.Size
				stored += entry.Size
			}
		}
	}
	require.Contains(l, strings.Join(images, " "), "/kube-apiserver:", "the images with a patched layer")
	l.held("%d layers of %s travel as patches of %s", len(images), text.Size(whole), text.Size(stored))
}

//go:embed testdata/call.sh
var callScript string

// startCalling has the site's host call the workload through each node, about once a second.
func (l *lab) startCalling() {
	l.site.write("/root/call.sh", callScript)
	call := []string{"systemd-run", "--unit=call", "-p", "StandardOutput=file:/root/calls", "bash", "/root/call.sh"}
	for _, h := range l.hosts {
		address := l.address(h.name).String()
		l.eventually(time.Minute, func() { l.site.sh(": </dev/tcp/" + address + "/" + webPort) })
		call = append(call, address+"/"+webPort)
	}
	l.site.run(call...)
}

// checkCallsAnswered fails if there was a round of calls in which no node answered, or a long time
// with no round. The pods from before must be gone, or no node was drained.
func (l *lab) checkCallsAnswered(before []webPod) {
	rounds := strings.Split(l.site.sh("systemctl is-active --quiet call; systemctl stop call; cat calls"), "\n")
	var last, longest int64
	failed := 0
	for _, round := range rounds {
		require.Contains(l, round, "web-", "no node answered at this time")
		failed += strings.Count(round, "failed")
		var now int64
		_, err := fmt.Sscan(round, &now)
		l.must(err)
		if last != 0 {
			longest = max(longest, now-last)
		}
		last = now
	}
	require.Less(l, longest, int64(30), "seconds between two answers")
	for _, pod := range before {
		require.NotContains(l, rounds[len(rounds)-1], pod.name)
	}
	l.held("the workload answered in all %d rounds, at most %d s apart, while %d of its pods were replaced",
		len(rounds), longest, len(before))
	l.held("%d of the %d calls through a single node failed", failed, len(rounds)*(len(strings.Fields(rounds[0]))-1))
}
