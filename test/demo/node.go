package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/spraycan/spraycan/test/mini"
)

// node asks the site for things as a cluster's machine would, trusting only the site's CA.
type node struct {
	ctx     context.Context
	address string
	client  *http.Client
}

// newNode waits until the site answers.
func newNode(ctx context.Context, address, caFile string) (*node, error) {
	ca, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	n := &node{ctx, address, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}}
	return n, n.await("/healthz")
}

func (n *node) await(path string) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, err := n.get(path); err == nil || n.ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (n *node) get(path string) (string, error) {
	response, err := n.client.Get("https://" + n.address + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("GET %s: %s", path, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (n *node) pull(name string) error {
	image, err := crane.Pull(n.address+"/"+name, crane.WithTransport(n.client.Transport), crane.WithAuth(authn.Anonymous),
		crane.WithPlatform(&v1.Platform{OS: "linux", Architecture: "arm64"}))
	if err != nil {
		return err
	}
	return validate.Image(image)
}

func kubeletPath(version string) string {
	return "/files/" + strings.TrimPrefix(mini.KubeURL("kubelet", version, "arm64"), "https://")
}

// download fetches a file and an image of one version of Kubernetes.
func (n *node) download(version string) error {
	path := kubeletPath(version)
	if content, err := n.get(path); err != nil || content != mini.Content(mini.KubeURL("kubelet", version, "arm64")) {
		return errors.Join(fmt.Errorf("%s is not what upstream had", path), err)
	}
	fmt.Printf("GET %s: the bytes that upstream had\n", path)

	image := "registry.k8s.io/kube-proxy:v" + version
	if err := n.pull(image); err != nil {
		return err
	}
	fmt.Printf("pull %s for arm64: every digest holds\n", image)
	return nil
}

func (n *node) miss() error {
	const image = "docker.io/library/busybox:1.37"
	err := n.pull(image)
	if refusal, ok := errors.AsType[*transport.Error](err); !ok || refusal.StatusCode != http.StatusNotFound {
		return errors.Join(fmt.Errorf("the site did not answer 404 for %s, which the bundle lacks", image), err)
	}
	fmt.Printf("pull %s: not in the bundle, so the site notes a miss\n", image)
	return nil
}
