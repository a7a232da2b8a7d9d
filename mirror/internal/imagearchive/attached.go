package imagearchive

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"path"
	"regexp"
	"slices"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/bundle/attachment"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	upstream "github.com/spraycan/spraycan/mirror/internal/image"
)

const (
	maxReferrerSize = 4 << 20

	// buildKitAttestation is the type of a referrer that is in its image's index, and travels as a part of that.
	buildKitAttestation = "application/vnd.docker.attestation.manifest.v1+json"

	// `cosign save` says here what each entry of its layout is.
	kindAnnotation = "kind"
	kindPrefix     = "dev.cosignproject.cosign/"
)

var (
	suffixesByKind = map[string]string{
		kindPrefix + "sigs": attachment.Signatures, kindPrefix + "atts": attachment.Attestations,
	}
	// attachmentTag matches a name or tag of cosign's, and that of a list of referrers.
	attachmentTag = regexp.MustCompile(`(?:^|:)sha256-([0-9a-f]{64})(\.sig|\.att|\.sbom)?$`)
)

// attached is a signature, an attestation or another referrer in an OCI layout.
type attached struct {
	descriptor oci.Descriptor
	subject    string
	// suffix ends cosign's tag for it. A referrer has none.
	suffix string
	files  files
}

// separate tells the images in a layout's index from what is attached to them.
func separate(f files, index oci.Index, blobs []string) (images []oci.Descriptor, attachments []attached) {
	attachments = findReferrers(f, blobs)
	isReferrer := map[digest.Digest]bool{}
	for _, referrer := range attachments {
		isReferrer[referrer.descriptor.Digest] = true
	}
	saved := savedByCosign(index)
	for _, descriptor := range index.Manifests {
		found, isAttached := attachedByEntry(descriptor, saved)
		found.files = f
		switch {
		case found.suffix != "":
			attachments = append(attachments, found)
		case isAttached: // It is a list of referrers, which is made again.
		case !isReferrer[descriptor.Digest] || labelOf(descriptor) != "":
			images = append(images, descriptor)
		}
	}
	return images, attachments
}

// labelOf returns an entry's name, or else its tag.
func labelOf(descriptor oci.Descriptor) string {
	return cmp.Or(descriptor.Annotations[nameAnnotation], descriptor.Annotations[oci.AnnotationRefName])
}

// savedByCosign returns the digest of the one image in a layout of `cosign save`.
func savedByCosign(index oci.Index) string {
	for _, descriptor := range index.Manifests {
		kind := descriptor.Annotations[kindAnnotation]
		if kind == kindPrefix+"image" || kind == kindPrefix+"imageIndex" {
			return descriptor.Digest.String()
		}
	}
	return ""
}

// attachedByEntry returns what an entry of a layout's index is, if its tag or kind says that it is no image.
func attachedByEntry(descriptor oci.Descriptor, savedByCosign string) (found attached, ok bool) {
	found.descriptor = descriptor
	if match := attachmentTag.FindStringSubmatch(labelOf(descriptor)); match != nil {
		found.subject = "sha256:" + match[1]
		found.suffix = match[2]
		return found, true
	}
	found.suffix = suffixesByKind[descriptor.Annotations[kindAnnotation]]
	found.subject = savedByCosign
	return found, found.suffix != ""
}

// findReferrers returns the manifests that have a subject. It looks at all blobs, as cosign lists them nowhere.
func findReferrers(f files, blobs []string) (referrers []attached) {
	for _, name := range blobs {
		var data []byte
		_ = f(name, func(content *io.SectionReader) error { // An image that needs the blob reports a failure.
			data = readIfJSON(content)
			return nil
		})
		var stated oci.Manifest
		isReferrer := json.Unmarshal(data, &stated) == nil && stated.SchemaVersion == 2 && stated.Subject != nil
		if !isReferrer || stated.ArtifactType == buildKitAttestation {
			continue
		}
		descriptor := oci.Descriptor{
			MediaType: stated.MediaType, Digest: digest.NewDigestFromEncoded(digest.SHA256, path.Base(name)),
			Size: int64(len(data)), ArtifactType: cmp.Or(stated.ArtifactType, stated.Config.MediaType),
			Annotations: stated.Annotations,
		}
		subject := stated.Subject.Digest.String()
		referrers = append(referrers, attached{descriptor: descriptor, subject: subject, files: f})
	}
	return referrers
}

func readIfJSON(content *io.SectionReader) []byte {
	first := make([]byte, 1)
	if _, err := content.ReadAt(first, 0); err != nil || first[0] != '{' || content.Size() > maxReferrerSize {
		return nil
	}
	data, _ := io.ReadAll(content) // What is cut is no JSON.
	return data
}

// storeAttachments returns the parts of what is attached to a stored image's manifests, and to those in turn.
func storeAttachments(
	ctx context.Context, cache *store.Store, stored manifests.Artifact, all []attached,
) ([]manifests.Part, error) {
	w := &writer{cache: cache}
	subjects := []string{stored.Digest}
	for _, part := range stored.Parts {
		if part.Manifest {
			subjects = append(subjects, part.Digest)
		}
	}
	for i := 0; i < len(subjects); i++ {
		added, err := w.storeAttachedTo(ctx, subjects[i], all)
		if err != nil {
			return nil, err
		}
		for _, manifest := range added {
			if !slices.Contains(subjects, manifest) {
				subjects = append(subjects, manifest)
			}
		}
	}
	for i := range w.parts {
		w.parts[i].Attached = true
	}
	return w.parts, nil
}

// storeAttachedTo stores what is attached to one manifest, and returns the digests of that.
func (w *writer) storeAttachedTo(ctx context.Context, subject string, all []attached) (added []string, err error) {
	var referrers []oci.Descriptor
	for _, a := range all {
		isListed := func(other oci.Descriptor) bool { return other.Digest == a.descriptor.Digest }
		if a.subject != subject || slices.ContainsFunc(referrers, isListed) {
			continue
		}
		manifest, err := layoutReader(a.files).read(a.descriptor, 0)
		if err != nil {
			return nil, err
		}
		if _, err := w.store(ctx, manifest); err != nil {
			return nil, err
		}
		part := manifests.Part{Blob: blobOf(a.descriptor), MediaType: manifest.descriptor.MediaType, Manifest: true}
		if a.suffix == "" {
			referrers = append(referrers, manifest.descriptor)
		} else {
			part.Tag = attachment.FallbackTag(subject) + a.suffix
		}
		w.parts = append(w.parts, part)
		added = append(added, part.Digest)
	}
	if len(referrers) == 0 {
		return added, nil
	}
	list, err := upstream.StoreList(w.cache, subject, attachment.Index(referrers))
	w.parts = append(w.parts, list)
	return added, err
}
