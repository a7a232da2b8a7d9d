package certs

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/kubespray/upkeep"
)

// renewKubeconfig has a control plane host sign the kubeconfig's certificate again. Its key stays here.
// It comes first, so that the kubeconfig of another cluster stops the renewal before any host has changed.
func renewKubeconfig(ctx context.Context, s *deploy.Session, signer string) error {
	path := s.Env().Kubeconfig()
	old, err := s.Env().KubeconfigCertificate()
	if err != nil {
		return err
	}
	if old == nil {
		s.Log().Printf("%s is absent or has no certificate in it, so only the hosts' are renewed", path)
		return nil
	}
	request := "kubernetes:" + base64.StdEncoding.EncodeToString(old.Raw) + ":kubeconfig"
	answers, err := deploy.Ask[upkeep.Answer](ctx, s, deploy.Play{
		Purpose: "renewing the environment's kubeconfig", Files: upkeep.Files(), Playbook: upkeep.StepPlaybook,
		Hosts: []string{signer}, Vars: upkeep.Step{Words: []string{upkeep.Certs, "sign", request}},
	})
	if err != nil || s.DryRun() {
		return err
	}
	if err := upkeep.Failures(answers, []string{signer}); err != nil {
		return fmt.Errorf("renewing %s: %w\nnothing has changed; if that kubeconfig is not this cluster's, "+
			"replace it or move it away", path, err)
	}
	_, rest, _ := strings.Cut(answers[signer].Value("signed"), ":")
	encoded, _, _ := strings.Cut(rest, ":")
	renewed, err := decode(encoded)
	if err != nil || !bytes.Equal(renewed.RawSubjectPublicKeyInfo, old.RawSubjectPublicKeyInfo) {
		return fmt.Errorf("%s has answered with no certificate for the key in %s", signer, path)
	}
	block := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: renewed.Raw})
	return replaceIn(path, old.Encoded, base64.StdEncoding.EncodeToString(block))
}

// replaceIn leaves the rest of the file as its owner has written it.
func replaceIn(path, old, renewed string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if !bytes.Contains(data, []byte(old)) {
		return fmt.Errorf("cannot replace the certificate in %s; save it as UTF-8, with "+
			"client-certificate-data on one line", path)
	}
	// The end of the run gives operators their rights again.
	return fileio.WriteFileAtomic(path, bytes.ReplaceAll(data, []byte(old), []byte(renewed)), 0o600)
}
