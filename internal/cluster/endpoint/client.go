package endpoint

import (
	"context"
	"crypto/x509"
	"net/http"
	"time"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/internal/web"
	"github.com/spraycan/spraycan/overrides"
)

const (
	requestTimeout = 15 * time.Second
	// Connections is how many requests a [Client] is made for at once.
	Connections = 8

	anyManifest = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, " +
		"application/vnd.docker.distribution.manifest.list.v2+json, " +
		"application/vnd.docker.distribution.manifest.v2+json, */*"
)

// Client asks an endpoint as nodes do: past any proxy, and with the login from the first request.
type Client struct {
	endpoint overrides.Endpoint
	client   *http.Client
}

// NewClient returns a client, which is to be closed.
func NewClient(e overrides.Endpoint) *Client {
	options := web.Options{Direct: true, Connections: Connections}
	if e.CA != "" {
		options.Roots = x509.NewCertPool()
		options.Roots.AppendCertsFromPEM([]byte(e.CA))
	}
	client := web.NewClient(web.NewTransport(options))
	client.Timeout = requestTimeout
	return &Client{e, client}
}

// Close ends the idle connections.
func (c *Client) Close() { c.client.CloseIdleConnections() }

// Answer is the head of a response. Size is negative if it is not stated.
type Answer struct {
	Status int
	Size   int64
	Header http.Header
}

// Head asks for a URL at the endpoint.
func (c *Client) Head(ctx context.Context, url string) (Answer, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, url, nil)
	if err != nil {
		return Answer{}, err
	}
	request.Header.Set("Accept", anyManifest)
	if c.endpoint.User != "" {
		request.SetBasicAuth(c.endpoint.User, c.endpoint.Password)
	}
	response, err := c.client.Do(request)
	if err != nil {
		return Answer{}, err
	}
	return Answer{response.StatusCode, response.ContentLength, response.Header}, response.Body.Close()
}

// AroundOutage takes files from the first site that is healthy now, as a download has no mirrors.
func AroundOutage(ctx context.Context, endpoints overrides.Endpoints, log *ui.Log) overrides.Endpoints {
	if endpoints.Files != nil || len(endpoints.Sites) == 1 {
		return endpoints
	}
	for i, e := range endpoints.Sites {
		client := NewClient(e)
		answer, err := client.Head(ctx, e.URL+layout.HealthPath)
		client.Close()
		if err != nil || answer.Status != http.StatusOK {
			continue
		}
		if i > 0 {
			log.Warnf("%s is down, so files come from %s", endpoints.Sites[0], e)
			endpoints.Files = &e
		}
		break
	}
	return endpoints
}
