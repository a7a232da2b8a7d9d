package environment

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/cluster/workdir"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/text"
)

const maxKubeconfig = 1 << 20

// HostExpiry is the first of a host's certificates to expire, of those that nothing renews unasked.
type HostExpiry struct {
	File    string    `json:"file"`
	Expires time.Time `json:"expires"`
	Read    time.Time `json:"read"`
}

// ClientCertificate is the certificate with which a kubeconfig logs in.
type ClientCertificate struct {
	*x509.Certificate
	// Encoded is the certificate as the file has it.
	Encoded string
}

// KubeconfigCertificate returns the certificate of the kubeconfig's current user. It returns nil without
// a kubeconfig, and for one that logs in another way.
func (e *Environment) KubeconfigCertificate() (*ClientCertificate, error) {
	config, err := e.readKubeconfig()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	encoded := config.currentCertificate()
	if encoded == "" {
		return nil, nil
	}
	decoded, _ := base64.StdEncoding.DecodeString(encoded) // Then there is no block.
	block, _ := pem.Decode(decoded)
	if block == nil {
		return nil, fmt.Errorf("the client-certificate-data in %s is no certificate", e.Kubeconfig())
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.Kubeconfig(), err)
	}
	return &ClientCertificate{certificate, encoded}, nil
}

func (e *Environment) readKubeconfig() (config kubeconfig, err error) {
	dir, err := e.openDir()
	if err != nil {
		return config, err
	}
	defer dir.Close()
	file, err := workdir.OpenRegular(dir, kubeconfigFile)
	if err != nil {
		return config, err
	}
	defer file.Close()
	data, err := text.Read(file, maxKubeconfig)
	if err != nil {
		return config, fmt.Errorf("%s: %w", e.Kubeconfig(), err)
	}
	if yaml.Unmarshal(data, &config) != nil { // Its message could quote a key.
		return config, fmt.Errorf("%s is no kubeconfig", e.Kubeconfig())
	}
	return config, nil
}

func (k kubeconfig) currentCertificate() string {
	for _, context := range k.Contexts {
		for _, user := range k.Users {
			if context.Name == k.CurrentContext && user.Name == context.Context.User {
				return user.User.Certificate
			}
		}
	}
	return ""
}

// FirstExpiry returns the first to expire of the kubeconfig's certificate, and those that were last read
// on the hosts. Its Expires is zero if none is known.
func (e *Environment) FirstExpiry() site.ClusterExpiry {
	first := site.ClusterExpiry{Environment: e.Name}
	if e.wasReset() {
		return first
	}
	// `spraycan certs` names what is wrong with a kubeconfig.
	certificate, _ := e.KubeconfigCertificate()
	if certificate != nil {
		first.Expires = certificate.NotAfter
		first.File = e.Kubeconfig()
	}
	for host, known := range e.Certificates {
		isTie := known.Expires.Equal(first.Expires) && host < first.Host
		if first.Expires.IsZero() || known.Expires.Before(first.Expires) || isTie {
			first = site.ClusterExpiry{
				Environment: e.Name, Expires: known.Expires, File: known.File, Host: host, Read: known.Read,
			}
		}
	}
	return first
}

// wasReset reports whether the cluster has been removed, and not been installed again.
func (e *Environment) wasReset() bool {
	for _, run := range slices.Backward(e.Runs) {
		playbook, _ := kubespray.PlaybookOf(run.Action)
		switch {
		case playbook.Installs() && run.Effect != NoEffect:
			return false
		case playbook.Change == kubespray.RemovesCluster && run.Effect == CompleteEffect:
			return true
		}
	}
	return false
}

// ExpiryWarning says what to do about a certificate of the cluster that expires soon, and is otherwise empty.
func (e *Environment) ExpiryWarning(now time.Time) string {
	first := e.FirstExpiry()
	if first.Expires.IsZero() {
		return ""
	}
	return first.Warning(now)
}

// PublishExpiry gives the server the date of [Environment.FirstExpiry]. The caller holds the lock.
func (e *Environment) PublishExpiry() error {
	var err error
	if e.Bundle != "" { // It has been read.
		err = e.site.PublishExpiry(e.Name, e.FirstExpiry().Expires)
	}
	return errors.Join(err, e.site.WithdrawStaleExpiries(func(name string) error {
		_, err := os.Lstat((&Environment{Name: name, site: e.site}).Path(stateFile))
		return err
	}))
}

// Expiries returns the first expiry of each environment that has one, and that this user may read.
func Expiries(s *site.Site) (all []site.ClusterExpiry) {
	environments, _ := List(s) // For the others, the site has the published dates.
	for _, e := range environments {
		first := e.FirstExpiry()
		if !first.Expires.IsZero() {
			all = append(all, first)
		}
	}
	return all
}
