package image

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle/attachment"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// pagedRegistry has manifests by tag and digest, and lists one referrer on each page.
type pagedRegistry struct {
	manifests map[string][]byte
	referrers map[string][]oci.Descriptor
}

var imageDigest = digest.FromString("image").String()

func newPagedRegistry() *pagedRegistry {
	return &pagedRegistry{map[string][]byte{}, map[string][]oci.Descriptor{}}
}

func (p *pagedRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reference := path.Base(r.URL.Path)
	switch {
	case r.URL.Path == "/v2/":
	case strings.Contains(r.URL.Path, "/referrers/"):
		page, _ := strconv.Atoi(r.URL.Query().Get("page"))
		rest := p.referrers[reference][page:]
		if len(rest) > 1 {
			w.Header().Set("Link", fmt.Sprintf(`<%s?page=%d>; rel="next"`, r.URL.Path, page+1))
		}
		_, _ = w.Write(attachment.Index(rest[:min(1, len(rest))]))
	case p.manifests[reference] != nil:
		_, _ = w.Write(p.manifests[reference])
	default:
		http.NotFound(w, r)
	}
}

// put adds a manifest with one layer, and returns its descriptor.
func (p *pagedRegistry) put(artifactType, subject string) oci.Descriptor {
	content, _ := json.Marshal(oci.Manifest{
		MediaType: oci.MediaTypeImageManifest, ArtifactType: artifactType, Config: oci.DescriptorEmptyJSON,
		Layers:  []oci.Descriptor{{Digest: digest.FromString(artifactType), Size: 1}},
		Subject: &oci.Descriptor{Digest: digest.Digest(subject)},
	})
	sum := digest.FromBytes(content)
	p.manifests[sum.String()] = content
	return oci.Descriptor{MediaType: oci.MediaTypeImageManifest, Digest: sum, Size: int64(len(content))}
}

func (p *pagedRegistry) refer(artifactType, subject string) string {
	referrer := p.put(artifactType, subject)
	p.referrers[subject] = append(p.referrers[subject], referrer)
	return referrer.Digest.String()
}

func (p *pagedRegistry) tag(subject, suffix string) string {
	sum := p.put(suffix, "").Digest.String()
	p.manifests[attachment.FallbackTag(subject)+suffix] = p.manifests[sum]
	return sum
}

func (p *pagedRegistry) attach(t *testing.T) (image manifests.Artifact, digests, omissions []string) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(p)
	defer server.Close()
	client, err := fetch.New(store.New(t.TempDir()), map[string]string{"corp.example": server.URL}, nil)
	require.NoError(t, err)
	image.Ref = "corp.example/app:1"
	image.Digest = imageDigest
	image, omissions, err = NewPuller(client).Attach(t.Context(), image)
	require.NoError(t, err)
	for _, part := range image.Attachments() {
		digests = append(digests, part.Digest)
	}
	return image, digests, omissions
}

func TestEveryKindOfAttachmentIsFound(t *testing.T) {
	p := newPagedRegistry()
	sbom := p.refer("sbom", imageDigest)
	taggedSBOM := p.tag(imageDigest, attachment.SBOM)
	onlyInTag := p.put("old", imageDigest)
	deleted := oci.Descriptor{Digest: digest.FromString("deleted")}
	p.manifests[attachment.FallbackTag(imageDigest)] = attachment.Index([]oci.Descriptor{
		onlyInTag, deleted, p.put("of another image", digest.FromString("other").String()),
	})
	want := []string{
		sbom, taggedSBOM, onlyInTag.Digest.String(), p.refer("on the second page", imageDigest),
		p.refer("signature of the SBOM", sbom), p.tag(taggedSBOM, attachment.Signatures),
		p.tag(imageDigest, attachment.Attestations),
	}
	image, digests, omissions := p.attach(t)
	assert.ElementsMatch(t, want, digests)
	assert.Empty(t, omissions)

	var types []string
	for _, part := range image.Parts {
		if part.Tag == attachment.FallbackTag(imageDigest) {
			var list oci.Index
			require.NoError(t, json.Unmarshal([]byte(part.Content), &list))
			for _, referrer := range list.Manifests {
				types = append(types, referrer.ArtifactType)
			}
		}
	}
	assert.ElementsMatch(t, []string{"sbom", "old", "on the second page"}, types)
}

func TestAttachmentsPastALimitAreOmittedByName(t *testing.T) {
	deep := newPagedRegistry()
	subject := imageDigest
	for range maxAttachmentDepth + 1 {
		subject = deep.refer("level", subject)
	}
	_, digests, omissions := deep.attach(t)
	assert.Len(t, digests, maxAttachmentDepth)
	assert.Equal(t, []string{"attachments nest past the limit of 4"}, omissions)

	wide := newPagedRegistry()
	var many []oci.Descriptor
	for i := range maxAttachments + 1 {
		many = append(many, oci.Descriptor{Digest: digest.FromString(strconv.Itoa(i))})
	}
	wide.manifests[attachment.FallbackTag(imageDigest)] = attachment.Index(many)
	_, _, omissions = wide.attach(t)
	assert.Equal(t, []string{"an image has more than the limit of 1000 attachments"}, omissions)
}
