package image

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/bundle/attachment"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

const (
	// maxAttachmentDepth lets a signature of an SBOM of an image travel, and two levels more.
	maxAttachmentDepth = 4
	maxAttachments     = 1000
	maxListSize        = 4 << 20 // what every registry must take as a manifest
)

// Attach returns an image with the signatures, attestations and other referrers that upstream now has for its
// index and manifests. Omissions say what upstream refused to tell, or has and cannot be carried.
func (p *Puller) Attach(
	ctx context.Context, image manifests.Artifact,
) (attached manifests.Artifact, omissions []string, err error) {
	repository, err := p.open(image.Ref)
	if err != nil {
		return image, nil, err
	}
	image = image.WithoutAttachments()
	s := &search{puller: p, repository: repository, ref: image.Ref, seen: map[string]bool{}}
	subjects := []string{image.Digest}
	for _, part := range image.Parts {
		if part.Manifest {
			subjects = append(subjects, part.Digest)
		}
	}
	for _, subject := range subjects {
		s.seen[subject] = true
	}
	for _, subject := range subjects {
		if err := s.attachedTo(ctx, subject, 1); err != nil {
			return image, nil, fmt.Errorf("%w; its signatures could not be looked up, and with "+
				"`images: {signatures: false}` in the spec none are", repository.explain(image.Ref, err))
		}
	}
	image.Parts = WithAttached(image.Parts, s.parts)
	return image, s.omissions, nil
}

// WithAttached returns an image's own parts, and then those of its attachments in a fixed order.
func WithAttached(own, attached []manifests.Part) []manifests.Part {
	attached = slices.DeleteFunc(attached, func(part manifests.Part) bool {
		isOwn := slices.ContainsFunc(own, func(other manifests.Part) bool { return other.Blob == part.Blob })
		return isOwn && part.Tag == ""
	})
	slices.SortFunc(attached, func(a, b manifests.Part) int {
		return cmp.Or(cmp.Compare(a.Digest, b.Digest), cmp.Compare(a.Tag, b.Tag), cmp.Compare(a.MediaType, b.MediaType))
	})
	return append(own, slices.Compact(attached)...)
}

// search collects the attachments of one image.
type search struct {
	puller     *Puller
	repository *repository
	ref        string

	parts []manifests.Part
	// seen has the manifests whose attachments were looked up, or will be.
	seen      map[string]bool
	count     int
	omissions []string
}

// omission is a cause for which an attachment does not travel, and which asking again would not mend.
type omission struct{ error }

func omit(format string, args ...any) error { return omission{fmt.Errorf(format, args...)} }

// settle returns an error, unless that says only that something is absent, or is noted as an omission.
func (s *search) settle(err error) error {
	if status := statusOf(err); isRefusal(status) {
		err = omit("%s answered %d to a lookup", s.repository.name.RegistryStr(), status)
	}
	omitted, isOmission := errors.AsType[omission](err)
	if isOmission && !slices.Contains(s.omissions, omitted.Error()) {
		s.omissions = append(s.omissions, omitted.Error())
	}
	if isOmission || isAbsent(err) {
		return nil
	}
	return err
}

// attachedTo adds what is attached to one manifest.
func (s *search) attachedTo(ctx context.Context, subject string, depth int) error {
	for _, suffix := range []string{attachment.Signatures, attachment.Attestations, attachment.SBOM} {
		if err := s.settle(s.tagged(ctx, attachment.FallbackTag(subject)+suffix, depth)); err != nil {
			return err
		}
	}
	return s.settle(s.referrers(ctx, subject, depth))
}

func (s *search) tagged(ctx context.Context, tag string, depth int) error {
	content, label, err := s.repository.manifest(ctx, tag)
	if err != nil {
		return err
	}
	manifest, err := s.keep(content, string(label))
	if err != nil {
		return err
	}
	manifest.part.Tag = tag
	return s.add(ctx, manifest, depth)
}

// referrers adds the referrers of a manifest, and the list of them.
func (s *search) referrers(ctx context.Context, subject string, depth int) error {
	// A registry that gained the API later, or that is a proxy, may have more under the tag.
	fromAPI, apiErr := s.repository.referrers(ctx, subject)
	fromTag, tagErr := s.repository.fallbackReferrers(ctx, subject)
	if err := cmp.Or(s.settle(apiErr), s.settle(tagErr)); err != nil {
		return err
	}
	listed := slices.Concat(fromAPI, fromTag)
	slices.SortFunc(listed, func(a, b oci.Descriptor) int { return cmp.Compare(a.Digest, b.Digest) })
	listed = slices.CompactFunc(listed, func(a, b oci.Descriptor) bool { return a.Digest == b.Digest })
	if len(listed) > maxAttachments {
		return errTooManyAttachments
	}
	var carried []oci.Descriptor
	for _, descriptor := range listed {
		manifest, err := s.read(ctx, descriptor)
		// A list under a tag may name what was deleted since, or what belongs to another image.
		if err == nil && (manifest.Subject == nil || manifest.Subject.Digest.String() != subject) {
			continue
		}
		if err == nil {
			err = s.add(ctx, manifest, depth)
		}
		if err == nil {
			carried = append(carried, manifest.descriptor())
		}
		if err := s.settle(err); err != nil {
			return err
		}
	}
	return s.addList(subject, carried)
}

func (s *search) addList(subject string, referrers []oci.Descriptor) error {
	if len(referrers) == 0 {
		return nil
	}
	list := attachment.Index(referrers)
	if len(list) > maxListSize {
		return omit("a list of referrers is past the limit of 4 MiB")
	}
	part, err := StoreList(s.puller.client.Cache, subject, list)
	s.parts = append(s.parts, part)
	return err
}

// StoreList puts the list of a manifest's referrers into the cache, and returns it as a part.
func StoreList(cache *store.Store, subject string, list []byte) (manifests.Part, error) {
	blob, err := cache.PutBytes(list)
	return manifests.Part{
		Blob: blob, MediaType: oci.MediaTypeImageIndex, Manifest: true,
		Attached: true, Tag: attachment.FallbackTag(subject), Content: string(list),
	}, err
}

// attachedManifest is the manifest or index of an attachment.
type attachedManifest struct {
	oci.Manifest
	Manifests []oci.Descriptor `json:"manifests"`

	part manifests.Part
}

// descriptor is the manifest's entry in a list of referrers. It is made from the manifest, as registries differ.
func (m attachedManifest) descriptor() oci.Descriptor {
	return oci.Descriptor{
		MediaType: m.part.MediaType, Digest: digest.Digest(m.part.Digest), Size: m.part.Size,
		ArtifactType: cmp.Or(m.ArtifactType, m.Config.MediaType), Annotations: m.Annotations,
	}
}

func (s *search) read(ctx context.Context, descriptor oci.Descriptor) (attachedManifest, error) {
	part, err := attachedPart(descriptor)
	if err != nil {
		return attachedManifest{}, err
	}
	part.Manifest = true
	content, err := s.puller.part(ctx, s.repository, s.ref, part)
	if err != nil {
		return attachedManifest{}, err
	}
	return s.keep(content, descriptor.MediaType)
}

// keep parses a manifest, and puts it into the cache.
func (s *search) keep(content []byte, label string) (manifest attachedManifest, err error) {
	if err := json.Unmarshal(content, &manifest); err != nil {
		return manifest, fmt.Errorf("the registry sent no manifest but %q", label)
	}
	manifest.part = manifests.Part{MediaType: cmp.Or(manifest.MediaType, label), Manifest: true, Attached: true}
	manifest.part.Blob, err = s.puller.client.Cache.PutBytes(content)
	return manifest, err
}

var errTooManyAttachments = omit("an image has more than the limit of %d attachments", maxAttachments)

// add adds a manifest, all that it names, and what is attached to it in turn.
func (s *search) add(ctx context.Context, manifest attachedManifest, depth int) error {
	s.count++
	mediaType := types.MediaType(manifest.part.MediaType)
	var err error
	switch {
	case s.count > maxAttachments:
		return errTooManyAttachments
	case depth > maxAttachmentDepth:
		return omit("attachments nest past the limit of %d", maxAttachmentDepth)
	case mediaType.IsIndex():
		err = s.addChildren(ctx, manifest.Manifests, depth)
	case mediaType.IsImage():
		err = s.addBlobs(append(manifest.Layers, manifest.Config))
	default:
		return omit("an attachment has the type %.100q, which is no part of OCI 1.1", mediaType)
	}
	if err != nil {
		return err
	}
	s.parts = append(s.parts, manifest.part)
	if s.seen[manifest.part.Digest] {
		return nil
	}
	s.seen[manifest.part.Digest] = true
	return s.attachedTo(ctx, manifest.part.Digest, depth+1)
}

func (s *search) addChildren(ctx context.Context, children []oci.Descriptor, depth int) error {
	for _, descriptor := range children {
		child, err := s.read(ctx, descriptor)
		if isAbsent(err) {
			return omit("an attachment lists a manifest that the registry lacks")
		}
		if err != nil {
			return err
		}
		if err := s.add(ctx, child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) addBlobs(blobs []oci.Descriptor) error {
	for _, descriptor := range blobs {
		part, err := attachedPart(descriptor)
		if err != nil {
			return err
		}
		s.parts = append(s.parts, part)
	}
	return nil
}

func attachedPart(descriptor oci.Descriptor) (manifests.Part, error) {
	blob := manifests.Blob{Digest: descriptor.Digest.String(), Size: descriptor.Size}
	if !blob.Valid() {
		return manifests.Part{}, omit("an attachment names content by another digest than SHA-256")
	}
	return manifests.Part{Blob: blob, MediaType: descriptor.MediaType, Attached: true}, nil
}
