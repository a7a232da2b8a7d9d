package main

import (
	"os"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	backupFile     = "site.age"
	withPassphrase = "SPRAYCAN_PASSPHRASE=lab-backup-passphrase "
)

// lostSite destroys the site's host, and restores the site on a new one with the same address.
func lostSite(l *lab) {
	node := l.machine("worker1")
	const askSite = "openssl s_client -verify_return_error -connect "
	certificate := func() string {
		return node.sh(askSite + l.site.siteAddress() + " </dev/null | openssl x509 -noout -fingerprint")
	}
	served := certificate()
	l.backUpSite()
	history := l.spraycan("env", "list")
	l.replaceSiteHost()
	l.checkDamagedBackups()

	began := time.Now()
	l.site.sh(withPassphrase + "spraycan restore " + backupFile)
	l.held("the site is restored in %s", since(began))
	l.spraycan("status", "--verify")
	require.Equal(l, history, l.spraycan("env", "list"))
	// The node remembers the old host's hardware address for a while.
	l.eventually(2*time.Minute, func() { require.Equal(l, served, certificate()) })
	l.checkPullsNewImage("from the restored site")
	node.sh("apt-get update --error-on=any && apt-get install --reinstall --yes conntrack")
	l.held("apt on %s installs from it too", node.Name)

	l.site.writeContainerSettings()
	l.playbook("deploy", "--", "--limit", node.Name)
	l.site.copyInventory()
	l.spraycan("env", "update", environment, "-i", inventoryDir)
}

// backUpSite saves the site while it serves, and carries the file out.
func (l *lab) backUpSite() {
	if l.reuse { // The saved site has been given another binary, which a backup takes for damage.
		l.site.install(clusterBundle)
	}
	began := time.Now()
	file, err := os.Create(l.path(backupFile))
	l.must(err)
	defer file.Close()
	backup := l.site.command(withPassphrase + "spraycan backup -o -")
	backup.Stdout = file
	backup.Stderr = l.log
	l.must(backup.Run())
	info, err := file.Stat()
	l.must(err)
	l.held("a backup of %d MiB is written in %s", info.Size()>>20, since(began))
}

// replaceSiteHost leaves a bare machine that has only the program and the backup.
func (l *lab) replaceSiteHost() {
	old := l.site
	l.must(old.Remove())
	l.machines = slices.DeleteFunc(l.machines, func(m *machine) bool { return m == old })
	l.site = l.boot(old.Name)
	l.site.upload(l.path("spraycan"), "/usr/local/bin/spraycan")
	l.site.upload(l.path(backupFile), "/root/"+backupFile)
	require.Empty(l, l.site.tracesOfASite())
	l.held("the site's host is destroyed, and a bare one has its address")
}

func (m *machine) tracesOfASite() string {
	return m.sh("ls -d " + siteDir + " /etc/systemd/system/spraycan.* /root/" + inventoryDir + " 2>/dev/null || true\n" +
		"grep spraycan /etc/passwd /etc/group || true")
}

func (l *lab) checkDamagedBackups() {
	for _, damage := range []string{
		"truncate --size=-1 bad.age",
		"echo damage | dd of=bad.age bs=1 seek=$(($(stat --format=%s bad.age) / 2)) conv=notrunc",
	} {
		l.site.sh("cp " + backupFile + " bad.age; " + damage)
		report := l.site.sh(withPassphrase + "spraycan restore bad.age 2>&1 || echo exit $?; rm bad.age")
		require.Regexp(l, `(?s)is cut or damaged.*exit 3$`, report)
		require.Empty(l, l.site.tracesOfASite())
	}
	l.held("a cut and a damaged backup are refused, and leave no file, account or service")
}
