package registry

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/distribution/distribution/v3/registry/api/errcode"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/bundle/attachment"
	"github.com/spraycan/spraycan/internal/store"
)

// versionsOf returns the digests that the bundles have for a list of signatures or referrers.
// A bundle that the path names keeps its own.
func (v *view) versionsOf(tag string) (digests []string) {
	if !attachment.IsList(tag) {
		return nil
	}
	if v.preferred != nil && v.preferred.Images[v.name].Tags[tag] != "" {
		return []string{v.preferred.Images[v.name].Tags[tag]}
	}
	for _, source := range v.sources {
		if digest := source.Tags[tag]; digest != "" && !slices.Contains(digests, digest) {
			digests = append(digests, digest)
		}
	}
	return digests
}

// mergedList returns the list under a tag with the entries of all bundles, so that installing one takes no
// signature from the clusters of another. If a version cannot be read, it returns its digest.
func (v *view) mergedList(tag string) (merged attachment.Manifest, damaged string) {
	var versions []attachment.Manifest
	for _, digest := range v.versionsOf(tag) {
		blob, _ := v.store.Stat(digest)
		content, err := v.store.ReadAll(blob)
		if err != nil {
			return merged, digest
		}
		versions = append(versions, attachment.Manifest{MediaType: v.mediaTypeOf(digest), Content: content})
	}
	if len(versions) == 0 {
		return attachment.Manifest{MediaType: oci.MediaTypeImageIndex, Content: attachment.Index(nil)}, ""
	}
	merged, err := attachment.Merge(tag, versions...)
	if err != nil { // It is an ordinary image under such a tag.
		return versions[0], ""
	}
	return merged, ""
}

// tagOfMergedList returns the tag under which bundles have different lists, if the reference is that tag or
// the digest of those lists merged.
func (v *view) tagOfMergedList(reference string) (tag string, ok bool) {
	if !strings.Contains(reference, ":") {
		return reference, len(v.versionsOf(reference)) > 1
	}
	if v.hasManifest(reference) {
		return "", false
	}
	for _, tag := range v.tags() {
		if len(v.versionsOf(tag)) < 2 {
			continue
		}
		if merged, _ := v.mergedList(tag); store.Describe(merged.Content).Digest == reference {
			return tag, true
		}
	}
	return "", false
}

// serveAttachments answers a request for a list that is made on demand, and reports whether it was one.
func (g *Registry) serveAttachments(w http.ResponseWriter, r *http.Request, v *view, kind, reference string) bool {
	if kind == "referrers" {
		g.serveReferrers(w, r, v, reference)
		return true
	}
	if kind != "manifests" {
		return false
	}
	tag, isMerged := v.tagOfMergedList(reference)
	if !isMerged {
		return false
	}
	merged, damaged := v.mergedList(tag)
	if damaged != "" {
		g.reportDamage(w, r, damaged)
	} else {
		sendManifest(w, r, merged)
	}
	return true
}

// serveReferrers answers the referrers API, which distribution lacks. An unknown subject has none.
func (g *Registry) serveReferrers(w http.ResponseWriter, r *http.Request, v *view, subject string) {
	if _, err := digest.Parse(subject); err != nil {
		_ = errcode.ServeJSON(w, errcode.ErrorCodeDigestInvalid)
		return
	}
	list, damaged := v.mergedList(attachment.FallbackTag(subject))
	if damaged != "" {
		g.reportDamage(w, r, damaged)
		return
	}
	var index oci.Index
	_ = json.Unmarshal(list.Content, &index) // What is no index lists no referrer.
	if wanted := r.URL.Query().Get("artifactType"); wanted != "" {
		// Clients often leave the "+" of a media type unescaped.
		wanted = strings.ReplaceAll(wanted, " ", "+")
		isOther := func(referrer oci.Descriptor) bool { return referrer.ArtifactType != wanted }
		index.Manifests = slices.DeleteFunc(index.Manifests, isOther)
		w.Header().Set("OCI-Filters-Applied", "artifactType")
	}
	content := attachment.Index(index.Manifests)
	sendManifest(w, r, attachment.Manifest{MediaType: oci.MediaTypeImageIndex, Content: content})
}

func sendManifest(w http.ResponseWriter, r *http.Request, manifest attachment.Manifest) {
	w.Header().Set("Content-Type", manifest.MediaType)
	w.Header().Set("Docker-Content-Digest", store.Describe(manifest.Content).Digest)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(manifest.Content))
}
