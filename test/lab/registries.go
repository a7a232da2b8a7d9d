package main

import (
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
)

const (
	// registryName has no port, so nerdctl 2.0 to 2.2 looks for its hosts.toml under another name.
	registryName  = "registry.lab.example"
	registryCA    = "/root/registry.crt"
	autoscaler    = "registry.k8s.io/cpa/cluster-proportional-autoscaler"
	corednsImage  = "registry.k8s.io/coredns/coredns:v" + corednsVersion
	registryLog   = "/var/log/registry.log"
	secondSite    = "site2"
	externalImage = registryName + "/inside/" + autoscaler
)

// installTwoSites returns the second site, as --mirror takes it. Both ask for a login, and the second also
// has a later bundle with another CoreDNS.
func (l *lab) installTwoSites() string {
	second := l.boot(secondSite)
	for _, site := range []*machine{l.site, second} {
		site.installSite()
		site.requireLogin()
	}
	l.serveImage(corednsImage, l.makeImage(busybox("not-coredns")))
	l.buildImageBundle("other", corednsImage)
	second.install("other.tar")
	l.site.write("/root/site2.crt", second.run("cat", siteDir+"/ca.crt"))
	return second.siteAddress() + ",ca=site2.crt,user=nodes,password-file=password.txt"
}

// fillExternalRegistry starts a registry that the nodes trust, with externalImage in it.
func (l *lab) fillExternalRegistry() {
	l.startRegistry()
	l.buildImageBundle("inside", autoscaler+":v"+autoscalerVersion)
	l.site.upload(l.path("inside.tar"), "/root/inside.tar")
	l.publish("inside", "inside.tar", "--pub", publicKey)
	for _, h := range l.hosts {
		l.machine(h.name).upload(l.path("registry.crt"), "/usr/local/share/ca-certificates/registry.crt")
	}
}

func (l *lab) buildImageBundle(name, image string) {
	l.build(name, "name: "+name+"\ncontroller: false\nextra: {images: ["+image+"]}\n", name+".tar")
}

// withSiteDown stops the first site's server for some steps.
func (l *lab) withSiteDown(steps func()) {
	l.site.sh("systemctl stop spraycan")
	defer func() {
		l.site.sh("systemctl start spraycan")
		l.eventually(time.Minute, func() { l.site.sh(": </dev/tcp/127.0.0.1/8443") })
	}()
	steps()
	l.site.sh("! systemctl is-active spraycan")
}

// startRegistry runs this host's docker-registry on the site's machine, and tells every machine its name.
func (l *lab) startRegistry() {
	l.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN="+registryName,
		"-addext", "subjectAltName=DNS:"+registryName, "-keyout", "registry.key", "-out", "registry.crt")
	l.site.upload(l.path("registry.crt"), registryCA)
	l.site.upload(l.path("registry.key"), "/root/registry.key")
	l.site.upload(l.run("which", "docker-registry"), "/usr/local/bin/docker-registry")
	l.site.write("/root/registry.yml", `version: 0.1
log: {level: error}
storage: {filesystem: {rootdirectory: /var/lib/registry}}
http: {addr: ":443", tls: {certificate: `+registryCA+`, key: /root/registry.key}}
`)
	l.site.run("systemd-run", "--unit=registry", "--property=StandardOutput=append:"+registryLog,
		"docker-registry", "serve", "/root/registry.yml")
	for _, m := range l.machines {
		m.sh("echo " + l.site.Address.String() + " " + registryName + " >>/etc/hosts")
	}
	l.eventually(time.Minute, func() { l.site.sh(": </dev/tcp/" + registryName + "/443") })
}

// publish copies bundles to a prefix of the registry.
func (l *lab) publish(prefix string, args ...string) {
	publish := []string{"env", "SSL_CERT_FILE=" + registryCA, "spraycan", "publish", "--registry"}
	l.site.run(append(append(publish, registryName+"/"+prefix), args...)...)
}

// checkRegistrySent requires that the registry's log has answered a node's request for a path below /v2/.
func (l *lab) checkRegistrySent(m *machine, path string) {
	line := "^" + m.Address.String() + ` .* /v2/` + path + `[^"]*" 200 `
	l.site.run("grep", "--max-count=1", line, registryLog)
}

// ask has a node get a path from the site on a machine, with the login.
func (l *lab) ask(site *machine, path string, flags ...string) string {
	curl := []string{"curl", "--silent", "--fail", "--user", nodesLogin, "https://" + site.siteAddress() + path}
	return l.machine("cp1").run(append(curl, flags...)...)
}

var answeredRequests = regexp.MustCompile(`spraycan_requests_total\{code="200"\} (\d+)`)

// answered returns how many requests the site on a machine has answered with content.
func (l *lab) answered(site *machine) int {
	metrics := l.ask(site, "/metrics")
	match := answeredRequests.FindStringSubmatch(metrics)
	require.NotNil(l, match, metrics)
	count, err := strconv.Atoi(match[1])
	l.must(err)
	return count
}

func firstSiteDown(l *lab) {
	second := l.machine(secondSite)
	before := l.answered(second)
	nerdctl := l.machine("cp1").sh("nerdctl --version")
	l.held("with the first site down throughout and %s, the second has answered %d requests", nerdctl, before)
	image := l.spareImage()
	l.withSiteDown(func() { l.runPod(image, "cp1", "true") })
	require.GreaterOrEqual(l, l.answered(second), before+3, "a manifest, a config and a layer")
	require.Empty(l, second.misses())
	l.held("the kubelet pulls %s from the second site too, which has no miss", image)
}

func externalRegistry(l *lab) {
	lock, err := manifests.LoadLock(l.path(manifests.LockFile))
	l.must(err)
	for _, artifact := range lock.Artifacts {
		require.NotContains(l, artifact.Ref, path.Base(externalImage))
	}
	l.checkRegistrySent(l.machine("cp1"), strings.TrimPrefix(externalImage, registryName+"/")+"/blobs/")
	const deployment = "deployment/dns-autoscaler"
	l.kubectl("rollout", "status", "--namespace=kube-system", deployment, "--timeout=3m")
	require.Contains(l, l.kubectl("get", "--namespace=kube-system", deployment, "--output=wide"), externalImage)
	l.held("%s is not in the bundle, the registry's log has the node's pull, and its pod runs", externalImage)
}

func sameTag(l *lab) {
	own, err := l.imageFor(corednsImage).Digest()
	l.must(err)
	other, err := l.makeImage(busybox("not-coredns")).Digest()
	l.must(err)
	m := l.machine("cp1")
	manifest := "/v2/" + strings.Replace(corednsImage, ":", "/manifests/", 1)
	headers := l.ask(l.machine(secondSite), manifest, "--head")
	require.Contains(l, headers, other.String(), "unasked, the site prefers the later bundle")
	require.Regexp(l, regexp.QuoteMeta(corednsImage)+`\s+\S+\s+`+own.String(), m.images())
	require.NotContains(l, m.images(), other.String())
	l.held("the node has its own bundle's %s, %.19s, and not the later bundle's %.19s", corednsImage, own, other)
}

// publishedRegistry moves the running cluster to a registry. The download role runs before the one that writes
// hosts.toml, as in an upgrade, so only the node role can have told nerdctl.
func publishedRegistry(l *lab) {
	l.publish("k8s")
	l.spraycan("env", "update", environment, "--registry", registryName+"/k8s,ca="+registryCA)
	l.playbook("deploy", "--", "--tags=download", "-e", `{"download_always_pull": true}`)
	m := l.machine("cp1")
	for _, image := range []string{"pause", "kube-apiserver", "kube-proxy", "coredns/coredns"} {
		l.checkRegistrySent(m, "k8s/registry.k8s.io/"+image+"/manifests/")
	}
	l.held("the registry's log has kubespray's pulls")
	image := l.spareImage()
	l.runPod(image, m.Name, "true")
	// The spare images share their layer, which the node may have.
	l.checkRegistrySent(m, "k8s/"+strings.Replace(image, ":", "/manifests/", 1))
	l.held("the kubelet pulls %s from the registry", image)
}
