package manifests

import (
	"fmt"
	"slices"
	"strings"
)

// The values of [Lock.Signatures].
const (
	// SignaturesCarried says that each image has the attachments that upstream had for it.
	SignaturesCarried = "carried"
	// SignaturesOff says that the spec leaves them out.
	SignaturesOff = "off"
)

// Verification says who must have signed the images that match Ref, in which "*" stands for any text.
// It has either a Key, or an Identity and an Issuer.
type Verification struct {
	Ref string `yaml:"ref"`
	// Key is the file of a public key.
	Key string `yaml:"key"`
	// Identity is the subject of a Sigstore certificate, and may have "*" too.
	Identity string `yaml:"identity"`
	Issuer   string `yaml:"issuer"`
}

// Matches reports whether the verification applies to an image.
func (v Verification) Matches(need Need) bool { return Exclusion{Ref: v.Ref}.Matches(need) }

// CarriesSignatures reports whether the attachments of images travel.
func (i Images) CarriesSignatures() bool { return i.Signatures == nil || *i.Signatures }

// Verifications returns those of which an image must pass one: the first that matches, and any with the same Ref.
func (i Images) Verifications(need Need) []Verification {
	first := slices.IndexFunc(i.Verify, func(v Verification) bool { return v.Matches(need) })
	if first < 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(i.Verify), func(v Verification) bool { return v.Ref != i.Verify[first].Ref })
}

func (p *parser) normalizeVerifications(verifications []Verification) {
	for i := range verifications {
		v := &verifications[i]
		for _, value := range []*string{&v.Ref, &v.Identity, &v.Issuer} {
			*value = strings.TrimSpace(*value)
		}
		byKey := v.Key != "" && v.Identity == "" && v.Issuer == ""
		byIdentity := v.Key == "" && v.Identity != "" && v.Issuer != ""
		if v.Ref == "" || !byKey && !byIdentity {
			p.Reportf(fmt.Sprintf("images.verify[%d]", i),
				"an entry of images.verify needs a ref, and either a key or both an identity and an issuer")
		}
	}
}

// Signer is whose signature cosign found on an image.
type Signer struct {
	// Key is "sha256:" and the digest of the public key's DER form.
	Key string `json:"key,omitempty"`
	// Identity and Issuer are as the spec asked for them.
	Identity string `json:"identity,omitempty"`
	Issuer   string `json:"issuer,omitempty"`
}

func (s Signer) String() string {
	switch {
	case s.Key != "":
		return "the key " + s.Key
	case s.Identity != "":
		return s.Identity + " of " + s.Issuer
	}
	return ""
}

// Attachments returns the manifests of the signatures, attestations and other referrers of an image.
func (a Artifact) Attachments() (attached []Part) {
	for _, part := range a.Parts {
		if part.Attached && part.Manifest && part.Content == "" {
			attached = append(attached, part)
		}
	}
	return attached
}

// WithoutAttachments returns an image with only its own parts.
func (a Artifact) WithoutAttachments() Artifact {
	a.Parts = slices.DeleteFunc(slices.Clone(a.Parts), func(p Part) bool { return p.Attached })
	return a
}

// AttachedDigests returns the digests of the manifests that are in the lock only as attachments of images.
func (l *Lock) AttachedDigests() map[string]bool {
	attached := map[string]bool{}
	for image := range l.All(KindImage) {
		for _, part := range image.Parts {
			if part.Attached && part.Manifest {
				attached[part.Digest] = true
			}
		}
	}
	for image := range l.All(KindImage) {
		for _, blob := range image.WithoutAttachments().Blobs() {
			delete(attached, blob.Digest)
		}
	}
	return attached
}
