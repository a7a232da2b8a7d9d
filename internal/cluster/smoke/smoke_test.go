package smoke

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"
)

const readyPod = `{"metadata": {"name": "coredns"}, "spec": {"containers": [{"image": "coredns:1"}]}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}`

// fakeCluster answers kubectl by its first two words, and forwards a port to a name server.
type fakeCluster struct {
	answers    map[string]string
	nameServer string
	asked      []string
}

func (c *fakeCluster) Kubectl(ctx context.Context, _ ...string) (*exec.Cmd, error) {
	return exec.CommandContext(ctx, "echo", "Forwarding from "+c.nameServer+" -> 1053"), nil
}

func (c *fakeCluster) RunKubectl(_ context.Context, _ []byte, args ...string) ([]byte, error) {
	c.asked = append(c.asked, strings.Join(args[:2], " "))
	return []byte(c.answers[strings.Join(args[:2], " ")]), nil
}

func answerOne(connection net.Conn) {
	defer connection.Close()
	var size uint16
	_ = binary.Read(connection, binary.BigEndian, &size)
	packet, _ := io.ReadAll(io.LimitReader(connection, int64(size)))
	var m dnsmessage.Message
	if m.Unpack(packet) != nil {
		return
	}
	m.Response, m.Authoritative = true, true
	if q := m.Questions[0]; q.Type == dnsmessage.TypeA && q.Name.String() == "kubernetes.default.svc.k8s.example." {
		m.Answers = []dnsmessage.Resource{{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: &dnsmessage.AResource{A: [4]byte{10, 233, 0, 1}}}}
	}
	packet, _ = m.Pack()
	_, _ = connection.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(packet))), packet...))
}

func TestEachFaultFailsItsOwnCheck(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go answerOne(connection)
		}
	}()
	for _, c := range []struct {
		question, answer string
		failed           []string
	}{
		{},
		{"get nodes", `{"items": [{"metadata": {"name": "cp1"}}]}`, []string{"nodes"}},
		{"get pod/own", `{"status": {"containerStatuses": [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]}}`, []string{"image pull", "DNS"}},
		{"get configmap/coredns", `{}`, []string{"DNS"}},
		{"get service/kubernetes", `{"spec": {"clusterIP": "10.0.0.1"}}`, []string{"DNS"}},
	} {
		cluster := &fakeCluster{nameServer: listener.Addr().String(), answers: map[string]string{
			"get nodes": `{"items": [` + readyPod + `]}`, "get pods": `{"items": [` + readyPod + `, {"status": {"phase": "Succeeded"}}]}`,
			"create " + namespace: "pod/own\n", "get pod/own": readyPod,
			"get configmap/coredns":  `{"data": {"Corefile": ".:53 {\n  kubernetes k8s.example in-addr.arpa {"}}`,
			"get service/kubernetes": `{"spec": {"clusterIP": "10.233.0.1"}}`,
		}}
		cluster.answers[c.question] = c.answer
		results, err := Run(t.Context(), cluster, 0, nil)
		require.NoError(t, err)
		var failed []string
		for _, r := range results {
			if !r.OK {
				failed = append(failed, r.Check)
			}
		}
		assert.Equal(t, c.failed, failed, "%v", results)
		assert.Contains(t, cluster.asked, "delete pod/own")
	}
}
