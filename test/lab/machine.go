package main

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/rehearsal/roots"
	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
)

// machine is a container in the gap: a Debian with little more than systemd and sshd.
type machine struct {
	*sandbox.Machine
	lab *lab
}

// bootCluster opens the gap, and boots the hosts and the site.
func (l *lab) bootCluster() {
	l.openGap()
	l.bootMachines()
}

func (l *lab) bootMachines() {
	began := time.Now()
	for _, h := range l.hosts {
		l.boot(h.name)
	}
	if l.cluster.siteHost == "" {
		l.site = l.boot("site")
	} else {
		l.site = l.machine(l.cluster.siteHost)
	}
	l.checkBare()
	l.held("%d machines are up in %s, with no Python, ping or CA certificates", len(l.machines), since(began))
}

func (l *lab) openGap() {
	gap, err := sandbox.Open(filepath.Join(l.state, "machines"))
	l.must(err)
	l.gap = gap
	l.Cleanup(func() {
		l.say("removing the machines")
		l.must(gap.Close())
	})
	l.adapt()
}

// boot starts a new machine, whose root can log in to all the others.
func (l *lab) boot(name string) *machine {
	files := []sandbox.File{
		{Path: "/root/.ssh/id_ed25519", Content: l.read(l.sshKey()), Mode: 0o600},
		{Path: "/root/.ssh/authorized_keys", Content: l.read(l.sshKey() + ".pub"), Mode: 0o600},
	}
	for _, file := range l.adaptation.Files(name) {
		files = append(files, sandbox.File{Path: file.Path, Content: []byte(file.Content), Mode: file.Mode})
	}
	return l.bootRoot(name, l.containerRoot(), files)
}

func (l *lab) bootRoot(name, root string, files []sandbox.File) *machine {
	booted, err := l.gap.Boot(l.ctx, sandbox.Spec{Name: name, Address: l.address(name), Root: root, Files: files})
	l.must(err)
	if pods := l.adaptation.PodRange(name); pods.IsValid() {
		l.must(l.gap.Route(pods, booted))
	}
	m := &machine{booted, l}
	l.machines = append(l.machines, m)
	return m
}

// containerRoot returns the tar of the root that containers have.
func (l *lab) containerRoot() string {
	root, err := roots.Cache{Dir: filepath.Join(l.state, "roots")}.Get(l.ctx, nodeOS, l.baseRoot(), l.log)
	l.must(err)
	return root.Path
}

// machine returns the machine of a name.
func (l *lab) machine(name string) *machine {
	i := slices.IndexFunc(l.machines, func(m *machine) bool { return m.Name == name })
	if i < 0 {
		l.Fatalf("no machine is named %s", name)
	}
	return l.machines[i]
}

// addHost boots a host, and adds it to the inventory on the site.
func (l *lab) addHost(h host) *machine {
	l.hosts = append(slices.Clone(l.hosts), h)
	l.write(l.path(inventoryDir, "hosts.ini"), l.hostsFile())
	l.adapt()
	l.site.copyInventory()
	return l.boot(h.name)
}

// command prepares a script for bash, as root in its home. It stops at the first command that fails.
func (m *machine) command(script string) *exec.Cmd {
	return m.Command(m.lab.ctx, "/bin/bash", "-ec", "cd /root\n"+script)
}

// sh runs a script, and returns its standard output.
func (m *machine) sh(script string) string {
	return m.lab.output(m.Name+": "+script, m.command(script))
}

// run runs a program, and returns its standard output.
func (m *machine) run(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = process.Quote(word)
	}
	return m.sh("exec " + strings.Join(quoted, " "))
}

// write writes a file, and makes its directory.
func (m *machine) write(path, content string) { m.copy(strings.NewReader(content), path, 0o644) }

// upload copies a file of this host, with its mode.
func (m *machine) upload(from, to string) {
	file, err := os.Open(from)
	m.lab.must(err)
	defer file.Close()
	info, err := file.Stat()
	m.lab.must(err)
	m.copy(file, to, info.Mode().Perm())
}

func (m *machine) copy(content io.Reader, path string, mode fs.FileMode) {
	m.lab.must(m.WriteFile(m.lab.ctx, path, content, mode))
}

// copyInventory carries the inventory from beside the spec to root's home, with the settings for containers.
func (m *machine) copyInventory() {
	m.lab.run("tar", "--create", "--file=inventory.tar", inventoryDir)
	m.upload(m.lab.path("inventory.tar"), "/root/inventory.tar")
	m.sh("rm -rf " + inventoryDir + "; tar --extract --file=inventory.tar")
	m.writeContainerSettings()
}

func (m *machine) reboot() {
	m.lab.must(m.Stop())
	m.lab.must(m.Start(m.lab.ctx))
}
