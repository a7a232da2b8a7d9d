package scripts

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/mini"
)

func init() {
	register(map[string]command{
		"releases":         {run: (*script).releases, minArgs: 1},
		"supports":         {run: (*script).supports, minArgs: 1},
		"passes":           {run: func(s *script, args []string) { s.play(0, args) }, minArgs: 2},
		"fails-in-ansible": {run: (*script).failsInAnsible, minArgs: 2},
		"refuses":          {run: (*script).refuses, minArgs: 3},
		"refresh-fails":    {run: (*script).refreshFails, minArgs: 1},
	})
}

// countingAnsible notes each run in "played", and fails while the file "fail" exists.
const countingAnsible = `echo >>"$HOME/played"; [ ! -e "$HOME/fail" ]`

func (s *script) releases(bundles []string) {
	const hosts = "[etcd:children]\nkube_control_plane\n[kube_control_plane]\ncp1\n"
	s.writeFile("hosts.ini", hosts)
	for i, line := range bundles {
		s.supports([]string{line})
		inventories := "hosts.ini"
		for _, version := range strings.Fields(line)[2:] {
			s.writeFile(version+".ini", hosts+"[all:vars]\nkube_version="+version+"\n")
			inventories += ", " + version + ".ini"
		}
		s.spec([]string{"kubespray: {source: ./kubespray}", "controller: false", "inventories: [" + inventories + "]"})
		bundle := []string{fmt.Sprint(i+1, ".tar")}
		s.build(bundle)
		s.install(bundle)
	}
	s.fake([]string{"ansible-playbook", countingAnsible})
}

// supports gives the miniature tree its release's versions of Kubernetes, and upstream their files and images.
func (s *script) supports(args []string) {
	words := strings.Fields(args[0])
	s.writeFile("kubespray/galaxy.yml", "version: "+strings.TrimPrefix(words[0], "v")+"\n")
	versions := words[1:]
	runc := s.upstream().AddFile(mini.RuncURL("amd64"), []byte("runc"))
	tables := fmt.Sprintf("runc_checksums: {amd64: {1.4.2: %q}}\n", runc)
	for _, program := range []string{"kubeadm", "kubelet", "kubectl"} {
		tables += program + "_checksums:\n  amd64:\n"
		for _, version := range versions {
			url := mini.KubeURL(program, version, "amd64")
			tables += fmt.Sprintf("    %s: %s\n", version, s.upstream().AddFile(url, []byte(mini.Content(url))))
		}
	}
	for _, component := range []string{"apiserver", "controller-manager", "scheduler", "proxy"} {
		for _, version := range versions {
			s.addImage([]string{"registry.k8s.io/kube-" + component + ":v" + version})
		}
	}
	s.writeFile("kubespray/roles/kubespray_defaults/vars/main.yml", tables)
}

// play runs a playbook command without its preflight.
func (s *script) play(code int, args []string) {
	s.spraycan(code, slices.Concat(args[:1], []string{"--skip-preflight"}, args[1:])...)
}

func (s *script) failsInAnsible(args []string) {
	s.writeFile("fail", "")
	s.play(5, args)
	s.Check(os.Remove(s.MkAbs("fail")))
}

func (s *script) refuses(args []string) {
	last := len(args) - 1
	s.writeFile("played", "")
	s.play(2, args[:last])
	require.Regexp(s.t, "(?s)"+args[last]+".*--force-version", s.ReadFile("stderr"))
	require.Empty(s.t, s.ReadFile("played"))
}

func (s *script) refreshFails(args []string) {
	before := s.ReadFile("spraycan.yaml") + s.ReadFile("spraycan.lock")
	s.spraycan(s.number(args[0]), slices.Concat([]string{"refresh"}, args[1:])...)
	require.Equal(s.t, before, s.ReadFile("spraycan.yaml")+s.ReadFile("spraycan.lock"))
}
