package smoke

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/ui"
)

const (
	nameLabel = "app.kubernetes.io/name"
	podName   = "spraycan-smoke"
)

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
	t.running = pod.ready()
	if t.running {
		return fmt.Sprintf("%s pulled and started %s", pod.Spec.NodeName, pod.Spec.Containers[0].Image), nil
	}
	reason, message := pod.trouble()
	err = fmt.Errorf("%s: %s", reason, message)
	if reason == "ImagePullBackOff" {
		return "", permanent{fmt.Errorf("%w; see `spraycan status`", err)}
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
	name, err := t.cluster.RunKubectl(ctx, manifest, "create", namespace,
		"--filename=-", "--output=name", "--validate=false")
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
