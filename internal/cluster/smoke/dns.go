package smoke

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"
)

// dns asks, by way of the pod, for the API server's name.
func (t *test) dns(ctx context.Context) (string, error) {
	if !t.running {
		return "", permanent{errors.New("not tried, as no pod runs to ask from")}
	}
	config, err := get[struct{ Data struct{ Corefile string } }](ctx, t.cluster, "configmap/coredns", namespace)
	if err != nil {
		return "", err
	}
	name := "kubernetes.default.svc.cluster.local"
	if match := clusterDomain.FindStringSubmatch(config.Data.Corefile); match != nil {
		name = "kubernetes.default.svc." + match[1]
	}
	type withAddress struct{ Spec struct{ ClusterIP string } }
	service, err := get[withAddress](ctx, t.cluster, "service/kubernetes", "--namespace=default")
	if err != nil {
		return "", err
	}
	addresses, err := t.lookUp(ctx, name)
	if err != nil {
		return "", err
	}
	if !slices.Contains(addresses, service.Spec.ClusterIP) {
		return "", fmt.Errorf("a pod resolves %s to %s, and not to %s",
			name, strings.Join(addresses, ", "), service.Spec.ClusterIP)
	}
	return fmt.Sprintf("a pod resolves %s to %s", name, service.Spec.ClusterIP), nil
}

func (t *test) lookUp(ctx context.Context, name string) ([]string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tunnel, err := t.cluster.Kubectl(ctx, "port-forward", t.pod, ":1053", namespace, "--address=127.0.0.1")
	if err != nil {
		return nil, err
	}
	var complaint bytes.Buffer
	tunnel.Stderr = &complaint
	tunnel.WaitDelay = time.Second
	out, err := tunnel.StdoutPipe()
	if err == nil {
		err = tunnel.Start()
	}
	if err != nil {
		return nil, err
	}
	addresses, err := askThrough(ctx, out, name)
	cancel()
	_ = tunnel.Wait() // It has just been killed.
	if err != nil {
		cause := strings.TrimSpace(err.Error() + " " + complaint.String())
		return nil, fmt.Errorf("a pod cannot resolve %s: %s", name, cause)
	}
	return addresses, nil
}

// askThrough reads the local address from what kubectl port-forward prints, and asks there.
func askThrough(ctx context.Context, tunnel io.Reader, name string) ([]string, error) {
	line, _ := bufio.NewReader(tunnel).ReadString('\n') // A failure leaves no match.
	local := forwarding.FindStringSubmatch(line)
	if local == nil {
		return nil, errors.New("kubectl port-forward failed")
	}
	resolver := &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", local[1])
	}}
	addresses, err := resolver.LookupHost(ctx, name+".")
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		// The whole message names this host's name server, which was not asked.
		err = errors.New(failure.Err)
	}
	return addresses, err
}
