package e2e

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fileio"
)

const pausePatch = `diff --git a/roles/kubespray_defaults/defaults/main/download.yml b/roles/kubespray_defaults/defaults/main/download.yml
--- a/roles/kubespray_defaults/defaults/main/download.yml
+++ b/roles/kubespray_defaults/defaults/main/download.yml
@@ -2,2 +2,2 @@
 pod_infra_image_repo: "{{ kube_image_repo }}/pause"
-pod_infra_image_tag: "3.10"
+pod_infra_image_tag: "3.11"
diff --git a/roles/extra/note.txt b/roles/extra/note.txt
new file mode 100644
--- /dev/null
+++ b/roles/extra/note.txt
@@ -0,0 +1 @@
+new
`

func TestTheUsersPatchesAreAppliedBeforeThePlan(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.addImage("registry.k8s.io/pause:3.11")
	var packed bytes.Buffer
	require.NoError(t, fileio.PackTar(&packed, os.DirFS(p.Path("kubespray")), nil))
	p.up.AddFile("https://example.org/kubespray.tar", packed.Bytes())
	before := contentsOf(t, p.Path("kubespray"))
	spec := func(source, patches string) {
		p.spec("kubespray: {version: v0.1.0, source: " + source + ", patches: [" + patches + "]}\ninventories: [hosts.ini]\ncontroller: false")
	}
	p.Write("pause.patch", "\ufeff"+strings.ReplaceAll(pausePatch, "\n", "\r\n"))
	for _, source := range []string{"kubespray", "'https://example.org/kubespray.tar'"} {
		spec(source, "pause.patch")
		assert.Contains(t, planOf(p.User).refs("image"), "registry.k8s.io/pause:3.11")
		p.build("prod.tar")
		p.build("prod.tar", "--locked", "--cache", "empty-cache")
	}
	assert.Equal(t, before, contentsOf(t, p.Path("kubespray")))
	p.Serve("prod.tar")
	p.Run("overrides", "-i", "hosts.ini", "--dir", "run")
	assert.Equal(t, "new\n", p.Read("run/kubespray/roles/extra/note.txt"))

	spec("'https://example.org/kubespray.tar'", "")
	assert.Contains(t, planOf(p.User).refs("image"), "registry.k8s.io/pause:3.10")
	spec("kubespray", "pause.patch, again.patch")
	p.Write("again.patch", pausePatch)
	assert.Regexp(t, `(?s)again.patch does not fit.*download.yml: hunk 1.*note.txt`, p.failBuild(2))
	p.Write("again.patch", "--- /dev/null\n+++ b/../../outside\n@@ -0,0 +1 @@\n+x\n")
	assert.Contains(t, p.failBuild(2), "escapes")
	p.Write("again.patch", "some words")
	assert.Contains(t, p.failBuild(2), "changes no file")
}
