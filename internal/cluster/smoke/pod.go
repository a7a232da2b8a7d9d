package smoke

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/ui"
)

const nameLabel, podName = "app.kubernetes.io/name", "spraycan-smoke"

// No image that every bundle has can look up a name, except CoreDNS itself.
//
//go:embed pod.yaml
var podManifest string

// pull starts a pod whose node has to ask for its image, which only the site can answer.
func (t *test) pull(ctx context.Context) (string, error) {
	if t.pod == "" {
		if err := t.createPod(ctx); err != nil {
			return "", err
		}
	}
	pod, err := get[object](ctx, t.cluster, t.pod, namespace)
	if err != nil {
		return "", err
	}
	if t.running = pod.ready(); t.running {
		return fmt.Sprintf("%s pulled and started %s", pod.Spec.NodeName, pod.Spec.Containers[0].Image), nil
	}
	reason, message := pod.trouble()
	if err = fmt.Errorf("%s: %s", reason, message); reason == "ImagePullBackOff" {
		return "", hopeless{fmt.Errorf("%w; see `spraycan status`", err)}
	}
	return "", err
}

func (t *test) createPod(ctx context.Context) error {
	servers, err := get[list](ctx, t.cluster, "pods", namespace, "--selector=k8s-app=kube-dns")
	if err != nil {
		return err
	}
	if len(servers.Items) == 0 {
		return errors.New("the cluster runs no CoreDNS, whose image this check uses; see dns_mode in the inventory")
	}
	manifest := fmt.Appendf(nil, podManifest, servers.Items[0].Spec.Containers[0].Image)
	name, err := t.cluster.RunKubectl(ctx, manifest, "create", namespace, "--filename=-", "--output=name", "--validate=false")
	t.pod = strings.TrimSpace(string(name))
	return err
}

func (t *test) removePod(ctx context.Context, log *ui.Log) {
	if t.pod == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if _, err := t.cluster.RunKubectl(ctx, nil, "delete", t.pod, namespace, "--wait=false"); err != nil {
		log.Warnf("%s is left in kube-system: %v", t.pod, err)
	}
}

var (
	clusterDomain = regexp.MustCompile(`(?m)^\s*kubernetes\s+([\w.-]*\w)`)
	forwarding    = regexp.MustCompile(`^Forwarding from (127\.0\.0\.1:\d+)`)
)

// dns asks, by way of the pod, for the API server's name.
func (t *test) dns(ctx context.Context) (string, error) {
	if !t.running {
		return "", hopeless{errors.New("not tried, as no pod runs to ask from")}
	}
	config, err := get[struct{ Data struct{ Corefile string } }](ctx, t.cluster, "configmap/coredns", namespace)
	if err != nil {
		return "", err
	}
	name := "kubernetes.default.svc.cluster.local"
	if match := clusterDomain.FindStringSubmatch(config.Data.Corefile); match != nil {
		name = "kubernetes.default.svc." + match[1]
	}
	service, err := get[struct{ Spec struct{ ClusterIP string } }](ctx, t.cluster, "service/kubernetes", "--namespace=default")
	if err != nil {
		return "", err
	}
	addresses, err := t.lookUp(ctx, name)
	if err != nil {
		return "", err
	}
	if !slices.Contains(addresses, service.Spec.ClusterIP) {
		return "", fmt.Errorf("a pod resolves %s to %s, and not to %s", name, strings.Join(addresses, ", "), service.Spec.ClusterIP)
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
	tunnel.Stderr, tunnel.WaitDelay = &complaint, time.Second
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
		return nil, fmt.Errorf("a pod cannot resolve %s: %s", name, strings.TrimSpace(err.Error()+" "+complaint.String()))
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
