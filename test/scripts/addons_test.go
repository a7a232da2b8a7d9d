package scripts

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/apiserver"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/upstream"
)

func init() {
	register(map[string]command{
		"addon-images":   {run: (*script).addonImages, minArgs: 2},
		"addon-cluster":  {run: (*script).addonCluster},
		"install-addons": {run: (*script).installAddons, minArgs: 1},
		"kubectl":        {run: func(s *script, args []string) { s.kubectl(args...) }},
		"revisions":      {run: (*script).revisions},
		"living":         {run: (*script).living, minArgs: 1},
		"unprotect":      {run: (*script).unprotect, minArgs: 1},
	})
}

const (
	bundledKubectl = "https://dl.k8s.io/release/v" + mini.Newer + "/bin/linux/" + runtime.GOARCH + "/kubectl"
	bundledHelm    = "https://get.helm.sh/helm-v3.18.4-linux-" + runtime.GOARCH + ".tar.gz"
)

func (s *script) addonImages(args []string) {
	out := s.Stdout()
	for _, artifact := range s.planIn(args[0]) {
		why, _, _ := strings.Cut(artifact.Why, ";")
		if artifact.Kind == "image" && artifact.Origin == "addon" && why == "addon "+args[1] {
			fmt.Fprintln(out, artifact.Ref)
		}
	}
}

func (s *script) addonCluster([]string) {
	wrapper := func(program string) string {
		return fmt.Sprintf("#!/bin/sh\necho %s >>\"$HOME/used\"\nexec %q \"$@\"\n", program, need.Tool(s.t, program))
	}
	helm := upstream.Tarball(map[string]string{"linux-" + runtime.GOARCH + "/helm": wrapper("helm")})
	s.upstream().AddFile(bundledHelm, helm)
	s.upstream().AddFile(bundledKubectl, []byte(wrapper("kubectl")))
	s.Setenv("CLUSTER", "--kubeconfig="+apiserver.Start(s.user))
}

func (s *script) installAddons(args []string) {
	clients := "extra: {files: [" + bundledKubectl + ", " + bundledHelm + "]}"
	s.spec([]string{"controller: false", "addons: " + args[0], clients})
	s.build([]string{"addons.tar"})
	s.install([]string{"addons.tar"})
}

func (s *script) kubectl(args ...string) {
	s.run(0, "kubectl", slices.Concat([]string{s.Getenv("CLUSTER")}, args)...)
}

// revisions prints all that the scripts' addons can make, with the version at which etcd has it.
func (s *script) revisions([]string) {
	const madeAfterStart = "kube-apiserver-legacy-service-account-token-tracking"
	s.kubectl("get", "configmaps,secrets,daemonsets,crds", "--all-namespaces", "--no-headers",
		"--field-selector=metadata.name!="+madeAfterStart,
		"--output=custom-columns=:kind,:metadata.namespace,:metadata.name,:metadata.resourceVersion")
}

// living leaves out Kubernetes's own namespaces and Helm's records.
func (s *script) living(args []string) {
	s.kubectl("get", args[0], "--all-namespaces", "--no-headers",
		"--output=custom-columns=:metadata.deletionTimestamp,:metadata.name,:metadata.namespace")
	var names []string
	for line := range strings.Lines(s.ReadFile("stdout")) {
		var deleted, name, namespace string
		_, err := fmt.Sscan(line, &deleted, &name, &namespace)
		s.Check(err)
		if deleted == "<none>" && !strings.HasPrefix(namespace, "kube-") && !strings.HasPrefix(name, "sh.helm") {
			names = append(names, name)
		}
	}
	require.ElementsMatch(s.t, args[1:], names)
}

// unprotect does what a controller would for a claim that no pod uses, so that its deletion can end.
func (s *script) unprotect(args []string) {
	patch := []string{"patch", "pvc", "--type=merge", `--patch={"metadata": {"finalizers": null}}`}
	s.kubectl(slices.Concat(patch, args)...)
}
