package main

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// This file deploys a cluster as people do without spraycan: nginx and docker-registry run on the site's
// machine, offline.yml points at them, and ansible-playbook runs in a checkout. The bundle only says what to mirror.

const (
	mirrorDir    = "/srv/mirror"
	mirrorUnits  = "mirror-nginx mirror-registry"
	registryPort = "35000"
	// offlineFile is in the inventory.
	offlineFile = "group_vars/all/offline.yml"
)

// deployPlain is a cluster's deploy function. It leaves no spraycan on any machine.
func deployPlain(l *lab) {
	l.preparePlain()
	l.runPlain()
}

// preparePlain readies the site's machine, and touches no node.
func (l *lab) preparePlain() {
	lock, err := manifests.LoadLock(l.path(manifests.LockFile))
	l.must(err)
	l.fillMirror(lock)
	l.startMirror()
	l.installAnsible()
	l.site.copyInventory()
	l.site.write("/root/"+inventoryDir+"/"+offlineFile, l.offlineVariables())
	l.held("nginx and docker-registry serve on %s, which has Ansible and kubespray %s", l.site.Name, l.cluster.release)
}

// runPlain points the nodes' apt at the mirror, and runs cluster.yml.
func (l *lab) runPlain() {
	began := time.Now()
	l.site.write("/root/offline-repo.yml", offlineRepoPlaybook)
	l.plainPlaybook("/root/offline-repo.yml")
	l.plainPlaybook("cluster.yml")
	l.held("plain kubespray ends well in %s, at a load of %s", since(began), loadAverage())
}

// offlineRepoPlaybook gives a bare node the mirror's packages, and what kubespray takes for granted.
const offlineRepoPlaybook = `- hosts: all
  gather_facts: false
  tasks:
    - raw: |
        set -e
        rm -f /etc/apt/sources.list /etc/apt/sources.list.d/*
        echo 'deb [trusted=yes] {{ debian_repo }}/ ./' >/etc/apt/sources.list.d/offline.list
        apt-get update
        DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python3 iputils-ping
`

func (l *lab) plainPlaybook(playbook string) {
	l.site.sh("cd kubespray; PATH=/opt/ansible/bin:$PATH; ansible-playbook --become " +
		"-i /root/" + inventoryDir + "/hosts.ini -e @" + extraVarsFile + " " + playbook + " </dev/null")
}

// mirrorRegistry is the host of the mirror's images, which have lost their own registry's name.
func (l *lab) mirrorRegistry() string { return l.site.Address.String() + ":" + registryPort }

// offlineVariables returns kubespray's offline.yml, filled in for the mirror.
func (l *lab) offlineVariables() string {
	servers := "registry_host: " + l.mirrorRegistry() + "\n" +
		"files_repo: http://" + l.site.Address.String() + "/files\n" +
		"debian_repo: http://" + l.site.Address.String() + "/debs\n"
	const registry = `containerd_registries_mirrors:
  - prefix: "{{ registry_host }}"
    mirrors: [{host: "http://{{ registry_host }}", capabilities: [pull, resolve], skip_verify: true}]
`
	// Taking the lines from the release's own sample is what its manual says to do.
	var uses strings.Builder
	sample := l.read(l.releaseDir(l.cluster.release) + "/inventory/sample/" + offlineFile)
	for line := range strings.Lines(string(sample)) {
		if strings.Contains(line, `: "{{ registry_host }}"`) || strings.Contains(line, `: "{{ files_repo }}/`) {
			uses.WriteString(strings.TrimPrefix(line, "# "))
		}
	}
	return servers + registry + uses.String()
}

// fillMirror puts a lock's files, packages, wheels and images into the directory of the mirror.
func (l *lab) fillMirror(lock *manifests.Lock) {
	cache := store.New(filepath.Join(l.downloads(), "builder", "spraycan"))
	for _, artifact := range lock.Artifacts {
		base := filepath.Base(artifact.Ref)
		var path string
		switch {
		case artifact.Kind == manifests.KindFile:
			served, err := layout.FilePath(artifact.Ref)
			l.must(err)
			path = "files/" + served
		case filepath.Ext(base) == ".deb":
			path = "debs/" + filepath.Base(l.debian.File(artifact.Ref))
		case filepath.Ext(base) == ".whl":
			path = "wheels/" + base
		default:
			continue
		}
		l.must(os.MkdirAll(filepath.Dir(l.path("mirror", path)), 0o755))
		l.must(os.Symlink(cache.Path(artifact.Digest), l.path("mirror", path)))
	}
	l.run("sh", "-ec", "cd mirror/debs; apt-ftparchive packages . >Packages")
	l.pushImages(lock)
	l.site.unpack(mirrorDir, "--dereference", "--mode=a+rX", "--directory=mirror", ".")
	l.must(os.RemoveAll(l.path("mirror")))
}

// pushImages fills the registry's storage through a docker-registry on this host's loopback.
func (l *lab) pushImages(lock *manifests.Lock) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	l.must(err)
	address := free.Addr().String()
	l.must(free.Close())
	l.write(l.path("push.yml"), registryConfig(l.path("mirror", "registry"), address))
	registry := l.command("docker-registry", "serve", "push.yml")
	l.must(registry.Start())
	defer func() {
		_ = registry.Process.Kill()
		_ = registry.Wait() // It was killed.
	}()
	for artifact := range lock.All(manifests.KindImage) {
		image, err := layout.ParseImage(artifact.Ref)
		l.must(err)
		tag, err := name.NewTag(address + "/" + image.Repository + ":" + image.Tag)
		l.must(err)
		l.eventually(time.Minute, func() { l.must(remote.Write(tag, l.imageFor(artifact.Ref))) })
	}
}

func registryConfig(dir, address string) string {
	return "version: 0.1\nlog: {level: error}\nstorage: {filesystem: {rootdirectory: " + dir + "}}\n" +
		"http: {addr: '" + address + "'}\n"
}

// startMirror runs Debian's nginx and docker-registry, also after a reboot.
func (l *lab) startMirror() {
	m := l.site
	m.upload(l.tools()+"/usr/sbin/nginx", "/usr/local/bin/nginx")
	m.upload(l.run("which", "docker-registry"), "/usr/local/bin/docker-registry")
	m.write(mirrorDir+"/registry.yml", registryConfig(mirrorDir+"/registry", ":"+registryPort))
	m.write(mirrorDir+"/nginx.conf", "daemon off; worker_processes auto; events {}\n"+
		"http { sendfile on; server { listen 80; root "+mirrorDir+"; } }\n")
	commands := map[string]string{
		"nginx":    "nginx -c " + mirrorDir + "/nginx.conf",
		"registry": "docker-registry serve " + mirrorDir + "/registry.yml",
	}
	for unit, command := range commands {
		m.write("/etc/systemd/system/mirror-"+unit+".service",
			"[Service]\nExecStart="+command+"\n[Install]\nWantedBy=multi-user.target\n")
	}
	m.sh("mkdir -p /var/lib/nginx /var/log/nginx; systemctl enable --now " + mirrorUnits)
	l.eventually(time.Minute, func() { m.sh(": </dev/tcp/127.0.0.1/80; : </dev/tcp/127.0.0.1/" + registryPort) })
}

// installAnsible gives the site's machine a checkout of kubespray, and a virtualenv with its requirements.
func (l *lab) installAnsible() {
	m := l.site
	m.unpack("/root/kubespray", "--directory", l.releaseDir(l.cluster.release), ".")
	m.write("/opt/python.tar.gz", string(l.portablePython()))
	m.sh(`cd /opt; tar --extract --file=python.tar.gz; rm python.tar.gz
python/bin/python3 -m venv --without-pip ansible
wheels=` + mirrorDir + `/wheels
ansible/bin/python "$(echo $wheels/pip-*.whl)/pip" install --quiet --no-compile --no-index --find-links $wheels \
	--requirement /root/kubespray/requirements.txt`)
}

// unpack copies files of this host, named as tar takes them, into a directory.
func (m *machine) unpack(dir string, files ...string) {
	l := m.lab
	pack := l.command("tar", append([]string{"--create"}, files...)...)
	pack.Stderr = l.log
	archive, err := pack.StdoutPipe()
	l.must(err)
	l.must(pack.Start())
	extract := m.command("mkdir -p " + dir + "; tar --extract --no-same-owner --directory=" + dir)
	extract.Stdin = archive
	l.output(m.Name+": unpacking "+dir, extract)
	l.must(pack.Wait())
}
