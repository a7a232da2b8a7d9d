package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

const (
	playedSnapshots = "site/environments/a/snapshots/"
	playedNamespace = `{"metadata":{"uid":"0b6c9c3e-5d0a-4c8e-9f3b-2a7d1e4f6a01"}}`
	playedCA        = "-----BEGIN CERTIFICATE-----\nb3Vycw==\n-----END CERTIFICATE-----\n"
)

// newEtcdCluster has members that give etcd.db, a snapshot of a real etcd at revision 6.
func newEtcdCluster(t *testing.T) playedCluster {
	c := newPlayedCluster(t)
	etcd, err := filepath.EvalSymlinks(need.Tool(t, "etcd"))
	require.NoError(t, err)
	url := "http://" + c.FreeAddress()
	c.Start(c.Command(etcd, "--data-dir=etcd", "--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--listen-peer-urls=http://"+c.FreeAddress()), "etcd.log")
	for _, command := range [][]string{
		{"put", "/registry/namespaces/kube-system", playedNamespace},
		{"put", "/registry/configmaps/kube-system/kube-root-ca.crt", fmt.Sprintf(`{"ca.crt":%q}`, playedCA)},
		{"put", "/registry/configmaps/kube-system/kubeadm-config", "kubernetesVersion: v1.33.4"},
		{"put", "/registry/configmaps/kube-system/kubeadm-config", "kubernetesVersion: v1.34.3"},
		{"put", "/registry/secrets/shop/till", "hunter2"},
		{"snapshot", "save", "etcd.db"},
	} {
		c.Expect(0, etcd+"ctl", append([]string{"--endpoints=" + url, "--command-timeout=2m"}, command...)...)
	}
	c.membersAnswer("healthy=true", "namespace="+inBase64(playedNamespace))
	return c
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func (c playedCluster) memberAnswers(host string, answers ...string) {
	answers = append(answers, "name=etcd-"+host, "peer-urls=https://"+host+":2380")
	c.Write("nodes/"+host+"/survey", "spraycan:"+strings.Join(answers, "\nspraycan:")+"\n")
}

func (c playedCluster) membersAnswer(answers ...string) {
	c.memberAnswers("cp1", answers...)
	c.memberAnswers("cp2", answers...)
}

func TestEtcdBackupIsWholeAndPrivateOrAbsent(t *testing.T) {
	c := newEtcdCluster(t)
	c.memberAnswers("cp1", "trouble=no leader")
	assert.Contains(t, c.Run("etcd", "backup", "a", "--dry-run").Stderr, "(on cp2)")
	assert.Equal(t, []string{"cp1:survey", "cp2:survey"}, c.takeSteps())

	c.useRealAnsibleFor("save.yml")
	c.while("fail-cp2-save", func() { assert.Contains(t, c.Fail(5, "etcd", "backup", "a"), "cp2 is full") })
	assert.Contains(t, c.takeSteps(), "cp2:tidy")

	saved := c.Run("etcd", "backup", "a", "-o", "my {{ x }}.db", "--json", "--", "-vvv")
	assert.Regexp(t, `(?s)"revision": 6,.*"0b6c9c3e-.*"v1.34.3"`, saved.Stdout)
	assert.Equal(t, c.Read("etcd.db"), c.Read("my {{ x }}.db"))
	info, err := os.Stat(c.Path("my {{ x }}.db"))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	assert.NoDirExists(t, c.Path("nodes/cp2/work/transfer"))
	c.Expect(1, "grep", "-r", "hunter2", "site")

	c.useRealAnsibleFor()
	c.takeSteps()
	c.interrupt("save.yml", "etcd", "backup", "a")
	assert.Contains(t, c.takeSteps(), "cp2:tidy")
	assert.Contains(t, c.Fail(2, "etcd", "backup", "a", "-o", "etcd.db"), "in the way")
	assert.Contains(t, c.Fail(2, "etcd", "backup", "a", "-o", "site/environments/a/open.db"), "operators")
	c.Write("etcd.db", c.Read("etcd.db")[:4096])
	assert.Contains(t, c.Fail(3, "etcd", "backup", "a"), "the snapshot from cp2")
	assert.Empty(t, c.glob(playedSnapshots+"*"))
}

func TestUpgradeBeginsWithASnapshot(t *testing.T) {
	c := newEtcdCluster(t)
	assert.Contains(t, c.Run("upgrade", "a", "--dry-run").Stderr, "first saves a snapshot")
	assert.Empty(t, c.takeSteps())

	c.Run("upgrade", "a", "--skip-preflight", "--", "--limit=worker1")
	assert.Equal(t, []string{"cp1:survey", "cp2:survey", "cp1:save", "nodes.yml"}, c.takeSteps()[:4])
	assert.Len(t, c.glob(playedSnapshots+"*-before-upgrade.db"), 1)
	assert.Contains(t, c.Fail(2, "env", "remove", "a"), "-before-upgrade.db")

	c.membersAnswer("trouble=no leader")
	assert.Regexp(t, "(?s)cp2: no leader.*--skip-snapshot", c.Fail(1, "upgrade", "a", "--skip-preflight"))
	assert.NotContains(t, c.takeSteps(), "nodes.yml")
	c.Run("upgrade", "a", "--skip-preflight", "--skip-snapshot")
	assert.Contains(t, c.takeSteps(), "upgrade-cluster.yml")
}

// stages returns the steps without their hosts, and once for each run of the same.
func stages(steps []string) string {
	var names []string
	for _, step := range steps {
		names = append(names, step[strings.Index(step, ":")+1:])
	}
	return strings.Join(slices.Compact(names), " ")
}

func TestEtcdRestoreStopsAllBeforeItSwapsAny(t *testing.T) {
	c := newEtcdCluster(t)
	c.memberAnswers("cp2", `status=[{"Status":{"header":{"revision":106}}}]`,
		`members={"members":[{"peerURLs":["https://cp1:2380"]},{"peerURLs":["https://gone:2380"]}]}`)
	assert.Regexp(t, "(?s)members no more: https://gone:2380;.*back to revision 6, of Kubernetes v1.34.3",
		c.Run("etcd", "restore", "a", "etcd.db", "--dry-run").Stderr)
	assert.Equal(t, "survey", stages(c.takeSteps()))

	c.useRealAnsibleFor("restore.yml")
	assert.Regexp(t, "To undo this: .*-before-restore.db", c.Run("etcd", "restore", "a", "etcd.db", "--yes").Stderr)
	assert.Equal(t, "survey save begin stage stop_control_plane swap start wait restart_kubelet forget",
		stages(c.takeSteps()))
	for _, host := range []string{"cp1", "cp2"} {
		assert.Equal(t, c.Read("etcd.db"), c.Read("nodes/"+host+"/staged.db"))
		assert.Contains(t, c.Read("nodes/"+host+"/stage.arguments"),
			" etcd-cp1=https://cp1:2380,etcd-cp2=https://cp2:2380 1000000100\n")
	}
}

func TestEtcdRestoreIsUndoneAfterAFailureAndAtCtrlC(t *testing.T) {
	c := newEtcdCluster(t)
	c.membersAnswer("trouble=no leader", "ca="+inBase64(playedCA))
	restore := []string{"etcd", "restore", "a", "etcd.db", "--yes"}
	c.useRealAnsibleFor("restore.yml")
	c.while("fail-cp2-stage", func() { assert.Contains(t, c.Fail(5, restore...), "The cluster has its old data") })
	steps := c.takeSteps()
	assert.Equal(t, "survey begin stage undo", stages(steps))
	assert.Subset(t, steps, []string{"cp1:undo", "cp2:undo"})

	c.useRealAnsibleFor()
	c.while("fail-cp1-undo", func() { assert.Contains(t, c.interrupt("restore.yml", restore...), "could not be undone") })
	assert.Contains(t, c.takeSteps(), "cp2:undo")

	// The old data stays where no snapshot has it, or the cluster has not come up.
	assert.Contains(t, c.Run(restore...).Stderr, "old data is in spraycan-before-")
	assert.NotContains(t, stages(c.takeSteps()), "forget")
	c.membersAnswer("healthy=true", "ca="+inBase64(playedCA))
	c.while("fail-cp2-wait", func() { assert.Contains(t, c.Fail(5, restore...), "not up yet") })
	assert.NotContains(t, stages(c.takeSteps()), "forget")
}

func TestEtcdRestoreRefusesBeforeItChangesAnything(t *testing.T) {
	c := newEtcdCluster(t)
	refuses := func(code int, reason string, args ...string) {
		message := c.Fail(code, append([]string{"etcd", "restore", "a"}, args...)...)
		assert.Regexp(t, "(?s)"+reason+".*nothing has changed", message)
		assert.Contains(t, []string{"", "survey"}, stages(c.takeSteps()))
	}
	whole := c.Read("etcd.db")
	noise := strings.Repeat("no database here", 1024)
	sum := sha256.Sum256([]byte(noise))
	for _, bad := range []struct{ content, reason string }{
		{"", "it is cut"},
		{whole[:len(whole)-sha256.Size], "it is cut"},
		{strings.Replace(whole, "hunter2", "hunter3", 1), "is damaged"},
		{noise + string(sum[:]), "no snapshot of etcd"},
	} {
		refuses(3, bad.reason, c.Write("bad.db", bad.content), "--yes")
	}
	refuses(2, "is not a file", "nodes", "--yes")
	refuses(2, "not confirmed", "etcd.db")
	refuses(2, "takes no --limit", "etcd.db", "--yes", "--", "--limit=cp1")
	c.while("fail-cp2-survey", func() { refuses(1, "needs every host", "etcd.db", "--yes") })

	c.membersAnswer("ca=" + inBase64(strings.Replace(playedCA, "b3", "c4", 1)))
	refuses(2, "does not show the CA", "etcd.db", "--yes")
	// Clusters may share a CA.
	c.membersAnswer("ca="+inBase64(playedCA), "namespace="+inBase64(strings.Replace(playedNamespace, "0b6", "777", 1)))
	refuses(2, "this cluster's has 777", "etcd.db", "--yes")
	c.Run("etcd", "restore", "a", "etcd.db", "--yes", "--force-cluster")
}
