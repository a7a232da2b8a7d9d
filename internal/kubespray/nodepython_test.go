package kubespray

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

func TestEveryReleaseInTheTableIsJudgedAgainstEachAnsible(t *testing.T) {
	var nodes []manifests.Node
	for _, distribution := range platform.Distributions() {
		for _, release := range distribution.Releases {
			assert.NotEmpty(t, release.Python, "%s-%s", distribution.Name, release.Version)
			nodes = append(nodes, manifests.Node{OS: distribution.Name + "-" + release.Version})
		}
	}
	const before37 = "debian-9 ubuntu-16.04 ubuntu-18.04 rocky-8 alma-8 rhel-7 rhel-8 centos-7 centos-8 oracle-7 oracle-8 amazon-2"
	for requirements, want := range map[string]string{
		"jinja2==3.1.6":                 "",
		"ansible==7.6.0":                "debian-13 debian-14 ubuntu-24.04 ubuntu-26.04 rocky-10 alma-10 rhel-10 centos-10 oracle-10",
		"ansible==9.13.0":               "",
		"# Why\r\nansible==10.7.0 # a;": before37,
		"ansible==11.13.0":              before37 + " debian-10 openeuler-20",
		"ansible-core~=2.20.1":          before37 + " debian-10 openeuler-20 ubuntu-20.04",
	} {
		tree := &Tree{dir: ansible.Dir{FS: fstest.MapFS{"requirements.txt": {Data: []byte(requirements)}}}}
		refused := strings.ReplaceAll(strings.Join(ids(tree.PythonGaps(nodes)), " "), "node-python:", "")
		assert.ElementsMatch(t, strings.Fields(want), strings.Fields(refused), requirements)
	}
}
