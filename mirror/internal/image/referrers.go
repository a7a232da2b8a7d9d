package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/bundle/attachment"
)

var (
	// withoutAPI are the answers of registries that lack the referrers API.
	withoutAPI = []int{
		http.StatusNotFound, http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusNotAcceptable,
		http.StatusNotImplemented,
	}
	nextLink = regexp.MustCompile(`<([^>]*)>[^,]*;\s*rel="?next\b`)
)

// referrers returns what the referrers API lists for a digest, and nothing if the registry lacks that API.
func (r *repository) referrers(ctx context.Context, subject string) (referrers []oci.Descriptor, err error) {
	request := r.request("referrers/" + subject)
	request.Header = http.Header{"Accept": {oci.MediaTypeImageIndex}}
	for page := range maxAttachments {
		content, header, err := request.Document(ctx, maxManifestSize)
		if page == 0 && slices.Contains(withoutAPI, statusOf(err)) {
			return nil, nil
		}
		if isAbsent(err) {
			return referrers, omit("a page of the list of referrers is missing")
		}
		if err != nil {
			return referrers, err
		}
		var index oci.Index
		if json.Unmarshal(content, &index) != nil {
			return referrers, omit("the list of referrers is no index but %.100q", header.Get("Content-Type"))
		}
		referrers = append(referrers, index.Manifests...)
		if len(referrers) > maxAttachments {
			break
		}
		request.URL, err = nextPage(request.URL, header)
		if err != nil || request.URL == "" {
			return referrers, err
		}
	}
	return nil, errTooManyAttachments
}

// nextPage returns the URL of the next page, or "" after the last. It keeps to the registry that was asked,
// as a proxy may pass on a link to the host behind it.
func nextPage(current string, header http.Header) (string, error) {
	link := nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
	if link == nil {
		return "", nil
	}
	base, _ := url.Parse(current) // It was just requested.
	next, err := base.Parse(link[1])
	if err != nil {
		return "", fmt.Errorf("the link to the next page of referrers: %w", err)
	}
	next.Scheme = base.Scheme
	next.Host = base.Host
	return next.String(), nil
}

// fallbackReferrers returns what the fallback tag lists for a digest.
func (r *repository) fallbackReferrers(ctx context.Context, subject string) ([]oci.Descriptor, error) {
	content, label, err := r.manifest(ctx, attachment.FallbackTag(subject))
	if err != nil {
		return nil, err
	}
	var index oci.Index
	if err := json.Unmarshal(content, &index); err != nil {
		return nil, fmt.Errorf("the registry sent no manifest but %q", label)
	}
	return index.Manifests, nil
}

// statusOf returns the status with which a registry refused a request, or 0 for any other error.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refusal.StatusCode
	}
	return 0
}

func isAbsent(err error) bool { return statusOf(err) == http.StatusNotFound }

// isRefusal reports whether a status is a lasting answer that does not tell whether something exists.
func isRefusal(status int) bool {
	return status >= http.StatusBadRequest && status != http.StatusNotFound
}
