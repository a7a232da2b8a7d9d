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
	"github.com/google/go-containerregistry/pkg/v1/validate"

	"github.com/spraycan/spraycan/test/mini"
)

// node asks the site for things as a cluster's machine would, trusting only the site's CA.
type node struct {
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
	n := &node{address, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}}
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if _, err := n.get("/healthz"); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return n, err
		}
	}
}

func (n *node) get(path string) (string, error) {
	response, err := n.client.Get("https://" + n.address + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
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

func (n *node) download() error {
	url := mini.KubeURL("kubelet", mini.Newer, "arm64")
	path := "/files/" + strings.TrimPrefix(url, "https://")
	if content, err := n.get(path); err != nil || content != mini.Content(url) {
		return errors.Join(fmt.Errorf("%s is not what upstream had", path), err)
	}
	fmt.Printf("GET %s: the bytes that upstream had\n", path)

	if err := n.pull("registry.k8s.io/pause:3.10"); err != nil {
		return err
	}
	fmt.Println("pull registry.k8s.io/pause:3.10 for arm64: every digest holds")

	if n.pull("docker.io/library/busybox:1.37") == nil {
		return errors.New("the site served an image that the bundle lacks")
	}
	fmt.Println("pull docker.io/library/busybox:1.37: not in the bundle, so the site notes a miss")
	return nil
}
