package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
	"github.com/spraycan/spraycan/internal/site"
)

// savedFiles are those beside the spec that a deployed site depends on.
var savedFiles = []string{privateKey, publicKey, clusterBundle}

// savedCluster describes the copy of a deployed cluster that --reuse boots. It is written last.
type savedCluster struct {
	Names    []string // in the order of their addresses
	Site     string
	Machines []savedMachine
}

type savedMachine struct {
	Name string
	// Identity has the files that a new machine would get afresh.
	Identity []sandbox.File
}

func (l *lab) savedPath(name string) string {
	return filepath.Join(l.state, "saved", l.cluster.name, name)
}

func (l *lab) isSaved() bool {
	_, err := os.Stat(l.savedPath("cluster.json"))
	return err == nil
}

// saveCluster copies the machines as a power cut would leave them, and boots them again.
func (l *lab) saveCluster() {
	began := time.Now()
	l.must(os.MkdirAll(l.savedPath(""), 0o700))
	l.run("cp", slices.Concat(savedFiles, []string{l.savedPath("")})...)
	for _, m := range l.machines {
		m.sh("kill -STOP -1")
	}
	saved := savedCluster{Names: l.names, Site: l.site.Name}
	for _, m := range l.machines {
		saved.Machines = append(saved.Machines, m.save())
	}
	description, err := json.Marshal(saved)
	l.must(err)
	l.write(l.savedPath("cluster.json"), string(description))
	for _, m := range l.machines {
		m.reboot()
	}
	l.awaitCluster()
	l.held("the cluster is saved, and up again, in %s", since(began))
}

func (m *machine) save() savedMachine {
	l := m.lab
	root, err := os.Create(l.savedPath(m.Name + ".tar"))
	l.must(err)
	defer root.Close()
	// tar exits with 1 if a file has changed, as systemd may start a unit.
	pack := m.command("tar --create --numeric-owner --one-file-system --directory=/ . || test $? = 1")
	pack.Stdout = root
	pack.Stderr = l.log
	l.must(pack.Run())
	saved := savedMachine{Name: m.Name}
	for _, path := range []string{"/etc/hosts", "/etc/resolv.conf", "/etc/machine-id"} {
		saved.Identity = append(saved.Identity, sandbox.File{Path: path, Content: []byte(m.run("cat", path) + "\n")})
	}
	return saved
}

// bootSavedCluster boots the saved machines, and gives each site the binary to test.
func (l *lab) bootSavedCluster() {
	began := time.Now()
	var saved savedCluster
	l.must(json.Unmarshal(l.read(l.savedPath("cluster.json")), &saved))
	l.names = saved.Names
	for _, name := range savedFiles {
		l.run("cp", l.savedPath(name), name)
	}
	l.openGap()
	for _, s := range saved.Machines {
		m := l.bootRoot(s.Name, l.savedPath(s.Name+".tar"), s.Identity)
		if m.sh("command -v spraycan || true") != "" {
			m.upload(l.path("spraycan"), "/usr/local/bin/spraycan")
			m.sh("cp --remove-destination /usr/local/bin/spraycan " + site.BinaryIn(siteDir))
			m.sh("systemctl restart spraycan")
		}
	}
	l.site = l.machine(saved.Site)
	l.awaitCluster()
	l.held("the saved cluster is up in %s", since(began))
}

// awaitCluster waits until every node has started its pods since its boot, and all are ready.
func (l *lab) awaitCluster() {
	const kubectl = "kubectl --kubeconfig=/etc/kubernetes/admin.conf --namespace=kube-system "
	for _, m := range l.machines {
		l.eventually(5*time.Minute, func() {
			m.sh("test ! -e /etc/kubernetes/kubelet.conf || crictl ps --name=kube-router | grep Running")
		})
	}
	l.eventually(5*time.Minute, func() {
		l.machine(l.hosts[0].name).sh(kubectl + "wait pods --all --for=condition=Ready --timeout=30s")
	})
}
