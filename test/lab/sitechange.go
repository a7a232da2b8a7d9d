package main

import (
	"github.com/stretchr/testify/require"
)

// ownPlaybook uses a role of kubespray's, a fact and the overrides.
const ownPlaybook = `
- hosts: k8s_cluster
  roles: [kubespray_defaults]
  tasks:
    - ansible.builtin.copy:
        content: "{{ ansible_hostname }} {{ kube_version }} {{ spraycan_bundle_url }}"
        dest: /root/played
`

func runOwnPlaybook(l *lab) {
	l.site.write("/root/own.yml", ownPlaybook)
	l.site.write("/root/own.cfg", "[defaults]\nlog_path = own.log\n")
	l.spraycan("env", "update", environment, "--ansible-config=own.cfg", "--", "-e", "@"+extraVarsFile)
	defer l.spraycan("env", "update", environment, "--ansible-config=auto", "--")
	l.site.sh("cd /; spraycan run " + environment + " /root/own.yml -- --limit=worker1")
	want := "worker1 " + l.cluster.kubernetes + " https://" + l.site.siteAddress()
	require.Contains(l, l.machine("worker1").run("cat", "played"), want)
	l.machine("cp1").sh("test ! -e played")
	require.Contains(l, l.site.run("cat", "own.log"), "PLAY RECAP")
	require.Regexp(l, `run /root/own.yml .* ok`, l.spraycan("env", "show", environment))
	l.held("a playbook of the user's has kubespray's roles, the overrides and the user's ansible.cfg")
}

// changeSite gives the site another port, a certificate of another CA and a login, all at once.
func changeSite(l *lab) {
	const running = "crictl ps --quiet --name='kube-(proxy|router)' | sort"
	m := l.machine("worker1")
	before := m.sh(running)
	require.NotEmpty(l, before)

	certify := func(name string, more ...string) {
		l.run("openssl", append([]string{
			"req", "-x509", "-newkey", "rsa:2048", "-noenc", "-days", "90",
			"-subj", "/CN=" + name, "-keyout", name + ".key", "-out", name + ".crt",
		}, more...)...)
		l.site.upload(l.path(name+".crt"), "/root/"+name+".crt")
	}
	certify("corp", "-addext", "keyUsage=critical,keyCertSign")
	certify("server", "-CA", "corp.crt", "-CAkey", "corp.key",
		"-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:"+l.site.Address.String())
	l.site.upload(l.path("server.key"), "/root/server.key")
	moved := l.site.Address.String() + ":9443"
	l.site.install(clusterBundle, "--address", moved, "--cert", "server.crt", "--key", "server.key", "--ca", "corp.crt")
	defer func() {
		l.site.install(clusterBundle, "--address", l.site.siteAddress(), "--site-ca")
		l.spraycan("access", "off")
		l.playbook("run", "nodes.yml")
		l.runPod(webImage, m.Name, "true")
		l.held("the nodes follow the site back")
	}()
	l.site.requireLogin()
	m.sh("! crictl pull " + webImage)

	l.playbook("run", "nodes.yml")
	for _, h := range l.hosts {
		node := l.machine(h.name)
		node.run("crictl", "pull", webImage)
		require.Contains(l, node.sh("apt-get -o APT::Update::Error-Mode=any update"), moved)
		require.Empty(l, node.sh("grep -rlF "+l.site.siteAddress()+" /etc/containerd /etc/apt || true"))
	}
	l.runPod(l.spareImage(), m.Name, "true")
	require.Equal(l, before, m.sh(running))
	l.held("each node pulls and reads packages with the new address, CA and login, and the containers have run on")
}
