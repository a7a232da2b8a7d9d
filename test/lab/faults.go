package main

import (
	"fmt"
	"regexp"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/store"
)

// foreignImage is of a registry that the bundle knows nothing of.
const foreignImage = "registry.example.org/lab/foreign:1"

// sources asks the programs themselves where they and their packages come from.
func sources(l *lab) {
	about := l.spraycan("exec", environment, "--", "ansible-playbook", "--version")
	require.Contains(l, about, "ansible python module location = "+siteDir)
	require.Contains(l, about, "("+siteDir)
	l.held("Ansible and its Python are the bundle's")

	site := "https://" + l.site.siteAddress() + "/"
	for _, h := range l.hosts {
		m := l.machine(h.name)
		for _, pkg := range []string{"python3", "iputils-ping", "ca-certificates", "conntrack"} {
			require.Contains(l, m.sh("apt-cache policy "+pkg+" | grep -A1 -F '***'"), site)
		}
		mirrors := m.sh("cat /etc/containerd/certs.d/*/hosts.toml")
		require.Contains(l, mirrors, site)
		require.NotRegexp(l, "http://|skip_verify = true", mirrors)
		m.run("curl", "--fail", "--silent", "--show-error", site+"healthz")
		l.held("%s has its OS packages and images from the site, over verified TLS", m.Name)
	}
}

// removedImage takes an image out of the site, and repairs the site by installing again.
func removedImage(l *lab) {
	l.checkNoMiss()
	image := l.spareImage()
	digest, err := l.imageFor(image).Digest()
	l.must(err)
	l.site.run("rm", store.New(siteDir).Path(digest.String()))
	l.checkPullFails(image)
	l.checkPullFails(foreignImage)
	l.site.install(clusterBundle)
	l.runPod(image, "worker1", "true")
	l.held("after the bundle is installed again, the node runs %s", image)
	l.forgetMisses()
}

func (l *lab) checkPullFails(image string) {
	began := time.Now()
	pod := l.createPod(image, "worker1", "true")
	l.eventually(2*time.Minute, func() {
		reason := l.kubectl("get", "pod", pod, "--output=jsonpath={.status.containerStatuses[0].state.waiting.reason}")
		require.Contains(l, []string{"ErrImagePull", "ImagePullBackOff"}, reason)
	})
	took := since(began)
	l.eventually(20*time.Second, func() { require.Contains(l, l.spraycan("status", "--json"), image) })
	l.held("a pod that needs %s fails %s after it is created, and status names the image", image, took)
	l.kubectl("delete", "pod", pod)
}

func restartedServer(l *lab) {
	l.site.sh("systemctl restart spraycan")
	l.checkPullsNewImage("after the server's restart")
}

// rebootedSite relies on the service that install has made.
func rebootedSite(l *lab) {
	certificate := func() string {
		script := "openssl s_client -verify_return_error -connect %s </dev/null | openssl x509 -noout -fingerprint"
		return l.machine("worker1").sh(fmt.Sprintf(script, l.site.siteAddress()))
	}
	before := certificate()
	l.site.reboot()
	l.eventually(time.Minute, func() { require.Equal(l, before, certificate()) })
	user := l.site.sh("ps -o user= -p $(systemctl show --value --property=MainPID spraycan)")
	require.Equal(l, "spraycan", user)
	l.held("after a reboot systemd serves with the same certificate, as user %s", user)
	l.checkPullsNewImage("after the site's reboot")
}

func (l *lab) checkPullsNewImage(when string) {
	image := l.spareImage()
	require.NotContains(l, l.machine("worker1").images(), image)
	l.runPod(image, "worker1", "true")
	l.held("%s a node pulls and runs a new image, with nothing reconfigured", when)
}

var pauseDigest = regexp.MustCompile(`/pause:\S+\s+\S+\s+(sha256:\S+)`)

// removedPause removes the sandbox image under each of its names, as garbage collection would.
func removedPause(l *lab) {
	m := l.machine("worker1")
	match := pauseDigest.FindStringSubmatch(m.images())
	require.NotNil(l, match, "the node has no pause image")
	const images = "ctr --namespace k8s.io images"
	m.sh(images + ` list | awk '$3 == "` + match[1] + `" {print $1}' | xargs ` + images + " remove --sync")
	require.NotContains(l, m.images(), match[1])
	l.runPod(webImage, m.Name, "true")
	require.Regexp(l, pauseDigest, m.images())
	l.held("with its pause image gone, a node pulls it again unaided and starts a pod")
}
