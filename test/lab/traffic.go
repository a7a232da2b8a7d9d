package main

import (
	_ "embed"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// webImage is in every cluster's bundle. It has a shell, wget and httpd.
const webImage = "quay.io/lab/web:1"

// webPort is the workload's port on every node.
const webPort = "30080"

//go:embed testdata/web.yaml
var webManifest string

// webPod is a pod of the workload, which answers with its name.
type webPod struct{ name, node, address string }

// startWeb runs the workload, with a pod on each of two nodes.
func (l *lab) startWeb() []webPod {
	l.apply(webManifest)
	l.kubectl("rollout", "status", "deployment/web", "--timeout=5m")
	const columns = "--output=custom-columns=:.metadata.name,:.spec.nodeName,:.status.podIP"
	var pods []webPod
	for fields := range slices.Chunk(strings.Fields(l.kubectl("get", "pods", "--selector=app=web", columns)), 3) {
		pods = append(pods, webPod{name: fields[0], node: fields[1], address: fields[2]})
	}
	require.Len(l, pods, 2)
	require.NotEqual(l, pods[0].node, pods[1].node)
	return pods
}

// podTraffic has pods on two nodes call each other, and their service by its name.
func podTraffic(l *lab) {
	l.checkVersion(l.cluster.kubernetes)
	l.checkTraffic()
}

func (l *lab) checkTraffic() {
	pods := l.startWeb()
	for i, from := range pods {
		to := pods[1-i]
		get := func(host string) string {
			return l.kubectl("exec", from.name, "--", "timeout", "5", "wget", "-qO-", "http://"+host+":8080/")
		}
		l.eventually(time.Minute, func() { require.Equal(l, to.name, get(to.address)) })
		l.eventually(time.Minute, func() { require.Contains(l, []string{from.name, to.name}, get("web")) })
		l.held("a pod on %s reaches one on %s, and their service by its name", from.node, to.node)
	}
}
