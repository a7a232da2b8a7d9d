package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/test/mini"
)

const refsURL = "https://github.com/kubernetes-sigs/kubespray/info/refs"

// becomeRelease makes the miniature tree a release that supports these versions, the first by default.
func (p *project) becomeRelease(tag string, versions ...string) {
	tables := fmt.Sprintf("runc_checksums: {amd64: {1.4.2: %q}}\n", p.up.AddFile(mini.RuncURL("amd64"), []byte("runc")))
	for _, program := range []string{"kubeadm", "kubelet", "kubectl"} {
		tables += program + "_checksums:\n  amd64:\n"
		for _, version := range versions {
			url := mini.KubeURL(program, version, "amd64")
			tables += fmt.Sprintf("    %s: %s\n", version, p.up.AddFile(url, []byte(mini.Content(url))))
		}
	}
	for _, component := range []string{"apiserver", "controller-manager", "scheduler", "proxy"} {
		for _, version := range versions {
			p.addImage("registry.k8s.io/kube-" + component + ":v" + version)
		}
	}
	p.Write("kubespray/roles/kubespray_defaults/vars/main.yml", tables)
	p.Write("kubespray/galaxy.yml", "version: "+tag[1:]+"\n")
	p.addRelease(tag, p.Path("kubespray"))
}

// stepsOf returns "bundle kubespray kubernetes" for each step of a dry run.
func (p *project) stepsOf(flags ...string) (steps []string) {
	p.T.Helper()
	var trip struct {
		Steps []struct{ Bundle, Kubespray, Kubernetes string }
	}
	require.NoError(p.T, json.Unmarshal([]byte(p.Run(append([]string{"refresh", "--steps", "--dry-run", "--json"}, flags...)...).Stdout), &trip))
	for _, step := range trip.Steps {
		steps = append(steps, step.Bundle+" "+step.Kubespray+" "+step.Kubernetes)
	}
	return steps
}

func TestStepsCarryASiteThroughEveryMinorVersion(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.git("init", "--quiet")
	for _, release := range [][]string{
		{"v2.29.1", "1.32.1", "1.31.1"}, {"v2.30.0", "1.33.1"}, {"v2.30.2", "1.33.2", "1.33.1"}, {"v2.31.0", "1.34.1", "1.33.2"},
	} {
		p.becomeRelease(release[0], release[1:]...)
		p.git("add", ".")
		p.git("commit", "--quiet", "-m", release[0])
		p.git("tag", "-a", "-m", release[0], release[0])
	}
	p.git("tag", "v2.30.3-rc1")
	const lines = "kubespray:\n  version: v2.29.1 # approved\ncontroller: false\ninventories: [hosts.ini]\nvars: {kube_version: 1.31.1}"
	p.spec(lines)
	p.build("1.tar")
	goal := []string{"--kubespray", "v2.31.0", "--set", "kube_version=1.34.1"}
	steps := append([]string{"--steps", "--key", p.Key, "-o", "trip", "--split", "1MB"}, goal...)
	want := []string{"prod/2 v2.29.1 1.32.1", "prod/3 v2.30.2 1.33.2", "prod/4 v2.31.0 1.34.1"}

	warnings := p.failRefresh(0, append(goal, "--dry-run")...)
	assert.Contains(t, warnings, "kubespray goes from v2.29.1 to v2.31.0, and a running cluster has to pass through v2.30\n")
	assert.Contains(t, warnings, "Kubernetes goes from 1.31.1 to 1.34.1, and a running cluster has to pass through 1.32, then 1.33\n")
	assert.Contains(t, p.stepsOf(goal...), "prod/3 v2.30.0 1.33.1", "without a list of tags")
	p.up.AddFile(refsURL, []byte(p.git("upload-pack", "--advertise-refs", ".")))
	assert.Equal(t, want, p.stepsOf(goal...))
	assert.Contains(t, p.failRefresh(2, append(steps, "--kubespray", "./kubespray")...), "the steps need kubespray v2.30, and kubespray.source holds one release")
	p.spec(strings.Replace(lines, "\n", "\n  source: file://"+p.Path("kubespray")+"\n", 1))
	assert.Equal(t, want, p.stepsOf(goal...), "from a fork's tags")
	p.spec(lines)

	p.Write("trip/prod-4.tar.001", "in the way")
	assert.Contains(t, p.failRefresh(2, steps...), "trip/prod-4.tar.001 exists")
	assert.Len(t, contentsOf(t, p.Path("trip")), 2, "the earlier steps are not left behind")
	require.NoError(t, os.Remove(p.Path("trip/prod-4.tar.001")))

	printed := p.Run(append([]string{"refresh"}, steps...)...).Stdout
	assert.Contains(t, p.Read("spraycan.yaml"), strings.NewReplacer("v2.29.1", "v2.31.0", "1.31.1", "1.34.1").Replace(lines))
	assert.Equal(t, 4, p.lock().Sequence)
	assert.Contains(t, p.Run("refresh", "--steps", "--key", p.Key, "-o", "trip").Stdout, "nothing to carry")
	assert.Equal(t, []string{"prod/5 v2.30.2 1.33.2", "prod/6 v2.31.0 1.34.1"}, p.stepsOf("--since", "trip/prod-2.tar"))
	assert.Contains(t, p.Run("diff", "1.tar", "spraycan.lock").Stderr, "has to pass through v2.30")
	assert.Contains(t, printed, "--bundle prod/2\n  spraycan upgrade ENV --bundle prod/3\n  spraycan upgrade ENV --bundle prod/4\n")

	p.install("1.tar")
	installs := regexp.MustCompile(`spraycan install (\S+)`).FindAllStringSubmatch(printed, -1)
	require.Len(t, installs, 3)
	for i, install := range installs {
		manifest, err := bundle.Peek(strings.NewReader(p.Read("trip/" + install[1])))
		require.NoError(t, err)
		assert.Equal(t, fmt.Sprint("prod/", i+1), manifest.Base.String())
		p.Run("install", "trip/"+install[1], "--no-start")
		p.Run("check", fmt.Sprint("prod/", i+2), "-i", "hosts.ini")
	}
}
