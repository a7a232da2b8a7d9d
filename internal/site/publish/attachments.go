package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/bundle/attachment"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
)

// addList notes a bundle's list of signatures or referrers. Such tags are merged, where others would be moved.
func (r *repository) addList(tag, digest string) {
	if !slices.Contains(r.lists[tag], digest) {
		r.lists[tag] = append(r.lists[tag], digest)
	}
	_, r.referrerLists[digest] = attachment.SubjectOf(tag)
}

// list adds the bundles' entries to a list of signatures or referrers. What the registry has there already,
// such as the signatures of its own users, stays.
func (p pusher) list(ctx context.Context, tag string) error {
	versions, err := p.versionsOf(ctx, tag)
	if err != nil {
		return err
	}
	if subject, isFallback := attachment.SubjectOf(tag); isFallback {
		hasAPI, err := p.hasReferrersAPI(ctx, subject)
		if err != nil || hasAPI { // Such a registry keeps the list itself.
			return err
		}
	}
	var had attachment.Manifest
	err = p.retry(ctx, func() (err error) {
		had, err = p.registry.getManifest(ctx, p.repo.name, tag)
		return err
	})
	if err != nil {
		return err
	}
	if had.Content != nil {
		versions = slices.Insert(versions, 0, had)
	}
	merged, err := attachment.Merge(tag, versions...)
	if err != nil {
		return fmt.Errorf("%w; delete that tag in the registry, or publish under another prefix", err)
	}
	if store.Describe(merged.Content) == store.Describe(had.Content) {
		p.found()
		return nil
	}
	return p.write(ctx, tag, merged, Change{Action: actionTag, Name: p.repo.name + ":" + tag})
}

// versionsOf reads the bundles' versions of a list. It fails unless the registry has all that they name.
func (p pusher) versionsOf(ctx context.Context, tag string) (versions []attachment.Manifest, err error) {
	for _, digest := range p.repo.lists[tag] {
		part := p.repo.manifests[digest]
		content, err := p.blobs.ReadAll(part.Blob)
		if err != nil {
			return nil, sourceError(err)
		}
		if !p.ensure(ctx, digest) {
			return nil, errHeldBack
		}
		versions = append(versions, attachment.Manifest{MediaType: part.MediaType, Content: content})
	}
	return versions, nil
}

func (p pusher) hasReferrersAPI(ctx context.Context, subject string) (has bool, err error) {
	name := p.repo.name
	get := call{method: http.MethodGet, url: p.registry.url("%s/referrers/%s", name, subject), repository: name}
	get.read = func(body io.Reader) error {
		content, err := text.ReadAll(body, maxManifestSize)
		var index oci.Index
		has = json.Unmarshal(content, &index) == nil && index.SchemaVersion != 0
		return err
	}
	// The tag does no harm, so any lasting refusal counts as no API.
	answers := []int{
		http.StatusOK, http.StatusNotFound, http.StatusBadRequest, http.StatusForbidden,
		http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusNotImplemented,
	}
	err = p.retry(ctx, func() error {
		_, err := p.registry.do(ctx, get, answers...)
		return err
	})
	return has, err
}

// explainRefusedAttachment adds the cure to a registry's refusal of a manifest that is no image.
func explainRefusedAttachment(err error) error {
	refusals := []int{http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusUnsupportedMediaType}
	if !slices.Contains(refusals, statusOf(err)) {
		return err
	}
	return fmt.Errorf("%w; this is a signature or another attachment of an image: let the registry take "+
		"OCI artifacts, or build with `images: {signatures: false}`", err)
}
