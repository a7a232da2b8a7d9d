package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/spraycan/spraycan/test/upstream"
)

// The one file of the small bundle.
const (
	noteURL     = "https://example.org/note.txt"
	notePath    = "/files/example.org/note.txt"
	noteContent = "carried across the gap\n"
)

// checkService installs a site on a machine, under real systemd, with the binary that the bundle
// carries, and reboots it.
func (l *lab) checkService() error {
	m, err := l.startMachine(controlPlane, bare)
	if err != nil {
		return err
	}
	defer l.stopMachine(controlPlane)
	address := m.address() + ":8443"
	if err := steps(
		func() error { return m.upload(l.path("work", "small.tar"), l.path("work", "spraycan.pub")) },
		func() error {
			return m.run("tar xf small.tar spraycan && ./spraycan install small.tar --pub spraycan.pub --address " + address + " && rm spraycan small.tar")
		},
	); err != nil {
		return err
	}
	ca, err := output(m.ssh("cat /var/lib/spraycan/ca.crt"))
	if err != nil {
		return err
	}
	before, err := fetchNote(address, ca)
	if err != nil {
		return fmt.Errorf("right after the install: %w", err)
	}
	if err := m.reboot(); err != nil {
		return err
	}
	var after string
	if err := eventually(2*time.Minute, func() (err error) { after, err = fetchNote(address, ca); return err }); err != nil {
		return fmt.Errorf("after the reboot: %w", err)
	}
	if before != after {
		return fmt.Errorf("the reboot changed the certificate from %s to %s", before, after)
	}
	user, err := output(m.ssh("systemctl is-active --quiet spraycan && ps -o user= -p $(systemctl show --value -p MainPID spraycan)"))
	if err != nil || user == "root" {
		return errors.Join(errors.New("the service is not active under a user of its own"), err)
	}
	l.held("after a reboot systemd serves the same content at the same address with the same certificate, as user %s", user)
	return l.checkNothingLeft()
}

// fetchNote gets the small bundle's file from a site, and returns the fingerprint of its certificate.
func fetchNote(address, ca string) (string, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(ca))
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}}}
	response, err := client.Get("https://" + address + notePath)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || string(body) != noteContent {
		return "", errors.Join(fmt.Errorf("%s: %s: %q", notePath, response.Status, body), err)
	}
	return upstream.Checksum(response.TLS.PeerCertificates[0].Raw), nil
}

func (m *machine) reboot() error {
	const bootID = "/proc/sys/kernel/random/boot_id"
	before, err := output(m.ssh("cat " + bootID + " && systemd-run --quiet --on-active=2 --timer-property=AccuracySec=1 systemctl reboot"))
	if err != nil {
		return err
	}
	return eventually(10*time.Minute, func() error { return m.run("! grep -q " + before + " " + bootID) })
}
