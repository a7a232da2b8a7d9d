package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/store"
)

const (
	clients, crowd    = 50, 200
	nginxFactor       = 0.9
	serverMemoryLimit = 100e6
)

// wrkScript prints wrk's own counts. An answer that is cut short is a read error.
const wrkScript = `function done(s)
  local e = s.errors
  print(string.format("counts %d %d %d %d", s.duration, s.requests, s.bytes, e.connect + e.read + e.write + e.status + e.timeout))
end
`

// scheme is a way to serve, with the site that is set up for it.
type scheme struct{ name, protocol, site, pem string }

var (
	plain   = scheme{"plain HTTP", "http", "served/plain", ""}
	withTLS = scheme{"TLS", "https", "served/tls", "served/server.pem"}
)

func (b *bench) measureServing() error {
	defer b.remove("served")
	c, err := b.prepareServing()
	if err != nil {
		return err
	}
	file, layer := c.files[0], c.images[0][0]
	filePath, layerPath := "/files/"+host+"/"+c.filePath(0), "/v2/"+host+"/"+c.repository(0)+"/blobs/"+layer.Digest
	var memory float64
	for _, s := range []scheme{plain, withTLS} {
		ours := b.site(s.site)
		results, err := b.race(b.rounds,
			b.loader("spraycan, files", ours, s, filePath, file, clients),
			b.loader("nginx", b.nginx(s.site+"/blobs/sha256", s.pem), s, "/"+strings.TrimPrefix(file.Digest, "sha256:"), file, clients),
			b.loader("spraycan, blobs", ours, s, layerPath, layer, clients),
			b.loader("docker-registry", b.registry("served/registry", s.pem), s, layerPath, layer, clients))
		if err != nil {
			return err
		}
		files, nginx, blobs, registry := results[0], results[1], results[2], results[3]
		name := func(what string) string { return fmt.Sprintf("serve %s to %d clients, %s", what, clients, s.name) }
		b.besideNginx(name("files"), files, nginx)
		b.besideNginx(name("blobs"), blobs, nginx)
		b.table.compare(name("blobs"), blobs.speed(), "docker-registry: "+registry.speed(), blobs.over(registry))

		if results, err = b.race(1, b.loader("spraycan, files", ours, s, filePath, file, crowd), b.loader("spraycan, blobs", ours, s, layerPath, layer, crowd)); err != nil {
			return err
		}
		memory = max(memory, results[0].memory, results[1].memory)
	}
	b.table.memory(fmt.Sprintf("serving %d clients", crowd), memory, serverMemoryLimit)
	return nil
}

func (b *bench) besideNginx(name string, ours, nginx sample) {
	ratio := ours.over(nginx)
	b.table.add(name, ours.speed(), "nginx: "+nginx.speed(), times(ratio), fmt.Sprintf("≥ %g×", nginxFactor), ratio >= nginxFactor)
}

// over is the ratio of two speeds.
func (s sample) over(other sample) float64 {
	return s.bytes / s.seconds / (other.bytes / other.seconds)
}

// prepareServing installs a file and a layer in both sites and in docker-registry.
func (b *bench) prepareServing() (*corpus, error) {
	c, err := b.publish("served", b.material.served())
	if err != nil {
		return nil, err
	}
	const bundle = "served/bundle.tar"
	_, buildErr := b.build(c, bundle)
	_, plainErr := b.install(bundle, plain.site, "--plain-http")
	_, tlsErr := b.install(bundle, withTLS.site)
	_, registryErr := b.withServer(b.registry("served/registry", ""), func(address string) (sample, error) {
		return b.run("crane", "copy", b.upstream.address()+"/"+c.image(0), address+"/"+host+"/"+c.image(0))
	})
	if err := errors.Join(buildErr, plainErr, tlsErr, registryErr); err != nil {
		return nil, err
	}
	return c, errors.Join(b.shareCertificate(), os.WriteFile(b.path("served/counts.lua"), []byte(wrkScript), 0o644))
}

// loader has wrk ask a server for one blob again and again. Its CPU time and memory are the server's alone.
func (b *bench) loader(name string, start server, s scheme, path string, want *blob, connections int) contestant {
	return contestant{fmt.Sprintf("%d clients, %s: %s", connections, s.name, name), func() (sample, error) {
		var seconds float64
		result, err := b.withServer(start, func(address string) (sample, error) {
			url := s.protocol + "://" + address + path
			if err := b.checkAnswer(url, want); err != nil {
				return sample{}, err
			}
			load, err := b.wrk(url, want, connections)
			seconds = load.seconds
			return load, err
		})
		result.seconds = seconds
		return result, err
	}}
}

func (b *bench) wrk(url string, want *blob, connections int) (sample, error) {
	// A crowd gets longer, so that all of it is downloading at once.
	seconds := int(b.load.Seconds()) * max(1, connections/clients/2)
	out, err := b.output("wrk", "--threads", "2", "--connections", strconv.Itoa(connections), "--timeout", "60s",
		"--duration", strconv.Itoa(seconds), "--script", "served/counts.lua", url)
	if err != nil {
		return sample{}, err
	}
	var microseconds, answers, bytes, failures int64
	_, counts, _ := strings.Cut(out, "counts ")
	if _, err := fmt.Sscan(counts, &microseconds, &answers, &bytes, &failures); err != nil || failures > 0 || bytes == 0 || bytes < answers*want.Size {
		return sample{}, fmt.Errorf("not every answer was whole and 200:\n%s", out)
	}
	return sample{seconds: float64(microseconds) / 1e6, bytes: float64(bytes)}, nil
}

// checkAnswer checks the content, which wrk does not look at.
func (b *bench) checkAnswer(url string, want *blob) error {
	ca, err := os.ReadFile(b.path(withTLS.site, "ca.crt"))
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := store.Copy(io.Discard, store.Verify(response.Body, want.Blob)); err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(fmt.Errorf("%s answered %s", url, response.Status), err)
	}
	return nil
}

// shareCertificate gives the other servers the site's own.
func (b *bench) shareCertificate() error {
	s, err := site.Open(b.path(withTLS.site))
	if err != nil {
		return err
	}
	certificate, err := s.Certificate(time.Now())
	if err != nil {
		return err
	}
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		return err
	}
	both := slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	return os.WriteFile(b.path(withTLS.pem), both, 0o600)
}
