package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// renewCertificates renews a running cluster's certificates, and has openssl ask each server for its own.
func renewCertificates(l *lab) {
	before := l.servedSerials()
	ownBefore := l.kubeconfigSerial()
	clientsBefore := l.controlPlaneContainers()

	began := time.Now()
	listed := l.spraycan("certs", environment, "--renew", "--json")
	l.held("certs --renew ends well in %s, at a load of %s", since(began), loadAverage())

	var report []struct{ Host, Serial string }
	l.must(json.Unmarshal([]byte(listed), &report))
	serials := map[string][]string{}
	for _, c := range report {
		serials[c.Host] = append(serials[c.Host], c.Serial)
	}
	for server, serial := range l.servedSerials() {
		require.NotEqual(l, before[server], serial, "%v serves its old certificate", server)
		require.Contains(l, serials[server.host], serial, "%v serves a certificate that is not listed", server)
	}
	l.held("all %d servers, of the API, etcd, its peers and the kubelets, serve their new certificate", len(before))

	for _, id := range l.controlPlaneContainers() {
		require.NotContains(l, clientsBefore, id, "it holds its old client certificate")
	}
	require.NotEqual(l, ownBefore, l.kubeconfigSerial())
	l.checkControllersWork()
	l.held("the environment's new kubeconfig, and the restarted controller managers and schedulers, are let in")
}

type server struct {
	host string
	port int
}

func (l *lab) servedSerials() map[server]string {
	ports := map[string][]int{controlPlaneGroup: {6443}, etcdGroup: {2379, 2380}, nodeGroup: {10250}}
	serials := map[server]string{}
	for _, h := range l.hosts {
		for _, group := range h.groups {
			for _, port := range ports[group] {
				ask := fmt.Sprintf("openssl s_client -connect %s:%d </dev/null 2>/dev/null", l.address(h.name), port)
				serials[server{h.name, port}] = l.machine(h.name).sh(ask + " | " + printSerial)
			}
		}
	}
	return serials
}

const printSerial = "openssl x509 -noout -serial | cut -d= -f2 | grep ."

func (l *lab) kubeconfigSerial() string {
	encoded := l.kubectl("config", "view", "--raw", "--output=jsonpath={.users[0].user.client-certificate-data}")
	return l.machine("cp1").sh("base64 --decode <<<" + encoded + " | " + printSerial)
}

// machinesIn returns the machines of a group of the inventory.
func (l *lab) machinesIn(group string) (machines []*machine) {
	for _, h := range l.hosts {
		if slices.Contains(h.groups, group) {
			machines = append(machines, l.machine(h.name))
		}
	}
	return machines
}

func (l *lab) controlPlaneContainers() (ids []string) {
	for _, m := range l.machinesIn(controlPlaneGroup) {
		const list = "crictl ps --quiet --name '^kube-(apiserver|controller-manager|scheduler)$'"
		l.eventually(time.Minute, func() { require.Len(l, strings.Fields(m.sh(list)), 3) })
		ids = append(ids, strings.Fields(m.sh(list))...)
	}
	return ids
}

// checkControllersWork needs a controller manager, a scheduler and a kubelet that the API server accepts.
func (l *lab) checkControllersWork() {
	name := fmt.Sprint("job-", time.Now().UnixMilli())
	l.kubectl("create", "job", name, "--image="+webImage, "--", "echo", "done")
	l.kubectl("wait", "--for=condition=Complete", "--timeout=5m", "job/"+name)
	require.Equal(l, "done", l.kubectl("logs", "job/"+name))
	l.kubectl("delete", "job", name)
}

//go:embed testdata/expire.sh
var expireScript string

// renewExpired lets all certificates of the control plane's hosts expire, so that not even their kubelets start.
func renewExpired(l *lab) {
	for _, m := range l.machinesIn(controlPlaneGroup) {
		m.sh(expireScript)
	}
	l.site.sh("! spraycan exec " + environment + " -- kubectl get nodes --request-timeout=10s")
	require.Contains(l, l.site.sh("! spraycan certs "+environment), "expired")
	require.Contains(l, l.site.sh("spraycan status 2>&1"), "a certificate of cluster "+environment+" expired")
	l.held("the cluster is down, and certs and status say why")

	renewed := time.Now()
	l.spraycan("certs", environment, "--renew")
	l.held("certs --renew ends well in %s, at a load of %s", since(renewed), loadAverage())
	l.awaitCluster()
	l.checkControllersWork()
	require.NotContains(l, l.site.sh("spraycan status 2>&1"), "a certificate of cluster")
	l.held("the cluster works again, and status warns no more")
}
