package main

import (
	"github.com/stretchr/testify/require"
)

const (
	sitePassword = "lab-site-password"
	nodesLogin   = "nodes:" + sitePassword
	// loginPatterns have grep look for the password, in clear or as a header has it.
	loginPatterns = "-e " + sitePassword + " -e $(printf " + nodesLogin + " | base64)"
)

// requireLogin has the site on this machine ask for nodesLogin.
func (m *machine) requireLogin() {
	m.write("/root/password.txt", sitePassword)
	m.spraycan("access", "add", "nodes", "--password-file", "password.txt")
}

// filesWithLogin lists the files of a node that hold the site's password, and pass find's tests.
func (m *machine) filesWithLogin(tests string) string {
	return m.sh("find /etc /root /tmp /var/lib/spraycan-node /var/log -type f -size -20M " + tests +
		" -exec grep -lF " + loginPatterns + " {} + 2>/dev/null || true")
}

func siteLogin(l *lab) {
	m := l.machine("cp1")
	const status = "curl --silent --output /dev/null --write-out '%{http_code}' https://"
	for _, site := range []*machine{l.site, l.machine(secondSite)} {
		require.Equal(l, "401", m.sh(status+site.siteAddress()+"/v2/"))
	}
	l.runPod(l.spareImage(), m.Name, "true")
	l.held("both sites refuse a client with no login, and the kubelet pulls a new image")
	require.Contains(l, m.filesWithLogin(""), "hosts.toml")
	require.Empty(l, m.filesWithLogin("-perm -o=r"))
	logs := siteDir + "/environments/*/logs"
	l.site.sh("grep -rq 'PLAY RECAP' " + logs)
	l.site.sh("! grep -rlF " + loginPatterns + " " + logs)
	l.held("the password is in no log of a run, and in no file of the node that all may read")
}
