// Package apiserver runs a real kube-apiserver and etcd on loopback. With no controllers and no
// nodes, objects are checked and stored, and nothing runs.
package apiserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
)

const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %s}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
`

// Start returns the path of an administrator's kubeconfig, once the server is ready.
func Start(u *harness.User) string {
	t := u.T
	t.Helper()
	need.Tool(t, "kubectl")
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)
	keyFile := u.Write("apiserver/accounts.key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})))
	etcd, address, token := "http://"+u.FreeAddress(), u.FreeAddress(), rand.Text()
	start := func(program string, args ...string) {
		u.Start(u.Command(need.Tool(t, program), args...), "apiserver/"+program+".log")
	}
	start("etcd", "--data-dir="+u.Path("apiserver/etcd"), "--unsafe-no-fsync", "--log-level=error",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls=http://"+u.FreeAddress())
	host, port, _ := strings.Cut(address, ":")
	start("kube-apiserver", "--etcd-servers="+etcd, "--cert-dir="+u.Path("apiserver"),
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port, "--endpoint-reconciler-type=none",
		"--token-auth-file="+u.Write("apiserver/tokens", token+",admin,1,system:masters\n"), "--authorization-mode=RBAC",
		"--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile, "--service-account-issuer=https://"+address,
		"--service-cluster-ip-range=10.233.0.0/18", "--allow-privileged", "--enable-priority-and-fairness=false")
	path := u.Write("apiserver/kubeconfig", fmt.Sprintf(kubeconfig, address, u.Path("apiserver/apiserver.crt"), token))
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
		if u.Exec(u.Command("kubectl", "--kubeconfig="+path, "get", "--raw=/readyz")).Code == 0 {
			return path
		}
		require.True(t, time.Now().Before(deadline), "the API server is not ready")
	}
}
