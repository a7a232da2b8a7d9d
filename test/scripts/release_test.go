package scripts

import (
	"fmt"
	"os"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/upstream"
)

func init() {
	register(map[string]command{
		"release":              {run: (*script).release, minArgs: 1},
		"build-with-stand-ins": {run: (*script).buildWithStandIns},
	})
}

const (
	groupedHosts = mini.Inventory + "[k8s_cluster:children]\nkube_control_plane\nkube_node\n"
	releaseSpec  = `kubespray: {source: kubespray}
inventories: [inventory]
controller: false
waive:
  - {gap: os-packages, reason: no repository is simulated}
  - {gap: docker-repository, reason: the same}
`
	// standInImage is what each stand-in for a file names, in case it is read as a manifest.
	standInImage = "quay.io/argoproj/argocd:v2.14.5"
)

func (s *script) release(args []string) {
	s.Check(os.CopyFS(s.MkAbs("kubespray"), os.DirFS(need.Shared(s.t, "kubespray/fixtures/"+args[0]))))
	s.writeFile("inventory/hosts.ini", groupedHosts)
	s.writeFile("inventory/group_vars/all.yml", s.lines(args[1:]))
	s.spec([]string{releaseSpec})
	s.Setenv("RELEASE", releaseSpec)
}

func (s *script) buildWithStandIns([]string) {
	s.spec([]string{releaseSpec})
	s.spraycan(0, "plan", "--json", "--offline")

	lines := []string{releaseSpec, "accept:"}
	for _, artifact := range s.planIn("stdout") {
		switch artifact.Kind {
		case "image":
			s.addImage([]string{artifact.Ref})
		case "file":
			standIn := "# " + artifact.Ref + "\n" + upstream.Pod("name: app", standInImage)
			checksum := s.upstream().AddFile(artifact.Ref, []byte(standIn))
			lines = append(lines, fmt.Sprintf("  - {ref: %q, checksum: %q, reason: a stand-in}", artifact.Ref, checksum))
		}
	}
	s.spec(lines)
	s.build([]string{"prod.tar"})
}
