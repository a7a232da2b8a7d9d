package server

import (
	"crypto/tls"
	"fmt"
	"sync"
	"time"

	"github.com/spraycan/spraycan/internal/site"
)

const renewalCheck = time.Hour

// certificateKeeper gives TLS the site's certificate, which it reads again when the site changes, and hourly.
type certificateKeeper struct {
	server *Server
	now    func() time.Time

	mu          sync.Mutex
	certificate *tls.Certificate
	site        *site.Site
	checked     time.Time
}

func (k *certificateKeeper) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	current := k.server.current().site
	now := k.now()
	k.mu.Lock()
	defer k.mu.Unlock()
	if current == k.site && now.Sub(k.checked) < renewalCheck {
		return k.certificate, nil
	}
	certificate, err := current.Certificate(now)
	if certificate != nil {
		k.certificate = certificate
	} else if k.certificate == nil {
		return nil, fmt.Errorf("%w; install any bundle again, or run `serve` as the site's owner", err)
	}
	if err != nil {
		k.server.log.Warnf("keeping the present certificate: %v", err)
	}
	if warning := site.ExpiryWarning(k.certificate.Leaf.NotAfter, now); warning != "" {
		k.server.log.Warnf("%s", warning)
	}
	k.server.metrics.certificateExpiry.Set(float64(k.certificate.Leaf.NotAfter.Unix()))
	k.site = current
	k.checked = now
	return k.certificate, nil
}
