package scripts

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/upstream"
)

func init() {
	register(map[string]command{
		"cilium-release":  {run: (*script).ciliumRelease},
		"build-with-helm": {run: (*script).buildWithHelm},
	})
}

const ciliumValues = `spire: {enabled: false, image: {repository: ghcr.io/spiffe/spire-agent}}
split: {enabled: false, image: {registry: docker.io, repository: acme/split}}
fixed: {enabled: false}
`

func (s *script) ciliumRelease(vars []string) {
	need.Tool(s.t, "helm")
	files := map[string]string{"values.yaml": ciliumValues}
	for name, image := range map[string]string{
		"spire": "{{ .Values.spire.image.repository }}:1.9",
		"split": "{{ .Values.split.image.registry }}/{{ .Values.split.image.repository }}:1",
		"fixed": "ghcr.io/acme/fixed:1",
	} {
		pod := upstream.Pod("name: "+name, image)
		files["templates/"+name+".yaml"] = "{{ if .Values." + name + ".enabled }}" + pod + "{{ end }}"
	}
	s.upstream().AddChart("https://helm.cilium.io", "cilium", "1.19.3", upstream.Chart("cilium", "1.19.3", files))
	for _, image := range []string{"ghcr.io/spiffe/spire-agent:1.9", "docker.io/acme/split:1", "ghcr.io/acme/fixed:1"} {
		s.addImage([]string{image})
	}
	s.release(append([]string{"v2.31.0", "kube_network_plugin: cilium"}, vars...))
}

func (s *script) buildWithHelm([]string) {
	if runtime.GOOS != "linux" {
		need.Lack(s.t, "Linux, for which a bundle's helm is")
	}
	lines := []string{releaseSpec, "site: {arch: " + runtime.GOARCH + "}"}
	s.spec(lines)
	var plan struct{ Artifacts []struct{ Kind, Ref string } }
	s.spraycan(0, "plan", "--json", "--offline")
	s.Check(json.Unmarshal([]byte(s.ReadFile("stdout")), &plan))

	helm := fmt.Sprintf("#!/bin/sh\n: >'%s'\nexec '%s' \"$@\"\n", s.MkAbs("ran"), need.Tool(s.t, "helm"))
	lines = append(lines, "accept:")
	for _, artifact := range plan.Artifacts {
		switch artifact.Kind {
		case "image":
			s.addImage([]string{artifact.Ref})
		case "file":
			standIn := []byte(artifact.Ref)
			if strings.Contains(artifact.Ref, "get.helm.sh") {
				standIn = upstream.Tarball(map[string]string{"linux-" + runtime.GOARCH + "/helm": helm})
			}
			checksum := s.upstream().AddFile(artifact.Ref, standIn)
			lines = append(lines, fmt.Sprintf("  - {ref: %q, checksum: %q, reason: a stand-in}", artifact.Ref, checksum))
		}
	}
	s.spec(lines)
	s.build([]string{"prod.tar"})
	s.Check(os.RemoveAll(s.MkAbs("ran")))
}
