package e2e

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

const playedKubeconfig = "site/environments/a/artifacts/admin.conf"

// certificate has openssl make one for the cluster's one key, and returns its DER in base64.
func (c playedCluster) certificate(days int) string {
	if _, err := os.Stat(c.Path("key.pem")); err != nil {
		c.Expect(0, need.Tool(c.T, "openssl"), "ecparam", "-genkey", "-name", "prime256v1", "-out", "key.pem")
		c.Expect(0, "openssl", "req", "-new", "-key", "key.pem", "-subj", "/CN=test", "-out", "request.pem")
	}
	der := c.Expect(0, "openssl", "x509", "-req", "-in", "request.pem", "-signkey", "key.pem",
		"-days", fmt.Sprint(days), "-outform", "DER").Stdout
	return base64.StdEncoding.EncodeToString([]byte(der))
}

func (c playedCluster) listing(renewer string, days int) string {
	return fmt.Sprintf("spraycan:certificate=%s %s /pki/%[1]s.crt\n", renewer, c.certificate(days))
}

func (c playedCluster) kubeconfigWith(certificate string) string {
	der, err := base64.StdEncoding.DecodeString(certificate)
	require.NoError(c.T, err)
	block := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return "# mine\ncurrent-context: a\ncontexts: [{name: a, context: {user: a}}]\n" +
		"users: [{name: a, user: {client-certificate-data: " + base64.StdEncoding.EncodeToString(block) + "}}]\n"
}

// newCertifiedCluster has certificates with some days left, which a renewal gives a year.
func newCertifiedCluster(t *testing.T, days int) playedCluster {
	c := newPlayedCluster(t)
	for _, host := range playedHosts {
		c.Write("nodes/"+host+"/list", c.listing("spraycan", days))
	}
	c.Write(playedKubeconfig, c.kubeconfigWith(c.certificate(100)))
	c.Write("renewed", c.listing("spraycan", 365))
	c.Write("signed", c.certificate(365))
	return c
}

func TestCertificatesAreWarnedOfFromSixtyDaysBefore(t *testing.T) {
	c := newCertifiedCluster(t, 61)
	const warning, metric = "a certificate of cluster a expires", `spraycan_cluster_certificate_warning{environment="a"} `
	site := c.Resume()
	status := func() string {
		result := c.Exec(c.Command(c.Binary, "status"))
		return result.Stdout + result.Stderr
	}
	// Nothing checks the date of a kubelet's own, and it has just asked for the other.
	c.Write("nodes/worker1/list", c.listing("self", -1)+c.listing("kubelet", 30))
	assert.NotContains(t, c.Run("deploy", "a", "--skip-preflight").Stderr, "warning")
	assert.Contains(t, status(), "a, with certificates valid until")
	assert.NotContains(t, status(), warning)
	_, metrics := site.Get("/metrics")
	assert.Contains(t, metrics, metric+"0")

	c.Write("nodes/cp2/list", "Welcome to cp2\r\n"+strings.ReplaceAll(c.listing("spraycan", 60), "\n", "\r\n"))
	c.useRealAnsibleFor("step.yml")
	c.while("fail-cp1-list", func() {
		listed := c.Expect(1, c.Binary, "certs", "a")
		assert.Regexp(t, `cp2 +/pki/spraycan.crt +\S+ +(59|60) days +renew it`, listed.Stdout)
		assert.Contains(t, listed.Stderr, "cp1: the disk of cp1 is full")
	})
	c.useRealAnsibleFor()
	assert.Regexp(t, warning+".*spraycan.crt on cp2", status())
	_, metrics = site.Get("/metrics")
	assert.Contains(t, metrics, metric+"1")

	// A host that does not answer keeps its date, and does not fail the run.
	c.while("fail-cp2-list", func() {
		assert.Regexp(t, "(?s)"+warning+".*not all certificates.*"+warning, c.Run("scale", "a", "--skip-preflight").Stderr)
	})
	c.Write("nodes/worker1/list", "")
	assert.NotContains(t, c.Run("scale", "a", "--skip-preflight", "--", "--tags=download").Stderr, "not all certificates")
	assert.Contains(t, c.Fail(1, "certs", "a"), "worker1 has no certificates")

	c.Run("reset", "a", "--yes", "--skip-preflight")
	assert.NotContains(t, status(), warning)
	_, metrics = site.Get("/metrics")
	assert.NotContains(t, metrics, metric)
}

func TestRenewalGoesHostByHostAndStopsAtOneThatFails(t *testing.T) {
	c := newCertifiedCluster(t, 10)
	old := c.Read(playedKubeconfig)
	assert.Contains(t, c.Run("certs", "a", "--renew", "--dry-run").Stderr, "one host at a time (on cp1, cp2, worker1)")
	assert.Equal(t, []string{"cp1:list", "cp2:list", "worker1:list"}, c.takeSteps())
	assert.Equal(t, old, c.Read(playedKubeconfig))

	c.useRealAnsibleFor("renew.yml")
	c.while("fail-cp2-restart", func() {
		assert.Contains(t, c.Fail(5, "certs", "a", "--renew"), "1 of 3 hosts are done, and these are not: cp2, worker1")
	})
	assert.Equal(t, "cp1:list cp2:list worker1:list cp1:sign cp1:request cp1:sign cp1:renew cp1:restart "+
		"cp2:request cp1:sign cp2:renew cp2:restart", strings.Join(c.takeSteps(), " "))
	assert.Equal(t, "kubelet:new+cp2==:/var/lib/kubelet/a b.pem\n", c.Read("nodes/cp2/renew.arguments"))
	assert.Equal(t, c.kubeconfigWith(c.Read("signed")), c.Read(playedKubeconfig))

	c.useRealAnsibleFor()
	assert.Contains(t, c.interrupt("renew.yml", "certs", "a", "--renew"), "0 of 3 hosts are done")

	c.Write("signed", c.certificate(365))
	assert.NotContains(t, c.Run("certs", "a", "--renew").Stdout, "renew it")
	assert.Contains(t, c.Run("env", "list").Stdout, "certs-renew ok")
	assert.Contains(t, c.Fail(1, "certs", "a", "--renew"), "/pki/spraycan.crt on cp2 has not been renewed")
}

func TestRenewalThatCannotEndWellDoesNotBegin(t *testing.T) {
	c := newCertifiedCluster(t, 10)
	old := c.Read(playedKubeconfig)
	refuses := func(code int, reason string) {
		assert.Regexp(t, "(?s)"+reason+".*nothing has changed", c.Fail(code, "certs", "a", "--renew"))
		assert.NotContains(t, c.takeSteps(), "renew.yml")
		assert.Equal(t, old, c.Read(playedKubeconfig))
	}
	c.while("fail-worker1-list", func() { refuses(1, "worker1 is full") })
	c.while("fail-cp1-sign", func() { refuses(1, "renewing .*admin.conf") })
	c.Write("nodes/cp2/list", c.listing("spraycan", 10)+"spraycan:missing-key=/pki/ca.key\n")
	refuses(2, "cp2 has no /pki/ca.key")
	c.Write("nodes/cp2/list", c.listing("nobody", -1))
	refuses(1, "the CA /pki/nobody.crt on cp2 expired")
	c.Write("nodes/cp2/list", "spraycan:certificate=spraycan unreadable /pki/cut.crt\n")
	refuses(1, "/pki/cut.crt holds no certificate")
}

func TestExpiredCertificatesAreAllReplacedBeforeAnyHostIsWaitedFor(t *testing.T) {
	c := newCertifiedCluster(t, -1)
	assert.Contains(t, c.Fail(1, "certs", "a"), "/pki/spraycan.crt on cp1 expired")
	assert.Regexp(t, `(?s)replacing the expired certificates \(on cp1, cp2\).*one host at a time`,
		c.Run("certs", "a", "--renew", "--dry-run").Stderr)
}
