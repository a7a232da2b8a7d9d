package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/cosign"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
	"github.com/spraycan/spraycan/mirror/internal/image"
)

// imageSignatures finds and checks what is attached to images.
type imageSignatures struct {
	m      *Mirror
	puller *image.Puller
}

// complete gives a pinned image the attachments and the signer that the spec asks for.
// One that is kept from the earlier lock needs neither upstream nor cosign, unless the spec asks for more now.
// One from the builder's disk has brought its attachments.
func (s imageSignatures) complete(
	ctx context.Context, pinned manifests.Artifact, isKept bool,
) (manifests.Artifact, error) {
	signers, err := cosign.SignersOf(s.m.spec, s.m.spec.Images.Verifications(pinned.Need))
	if err != nil {
		return pinned, err
	}
	if !slices.ContainsFunc(signers, func(signer cosign.Signer) bool { return signer.Signer == pinned.Signer }) {
		pinned.Signer = manifests.Signer{}
	}
	carries := s.m.spec.Images.CarriesSignatures()
	mustVerify := len(signers) > 0 && pinned.Signer == manifests.Signer{}
	mustSearch := mustVerify || carries && !pinned.Local && (!isKept || s.m.catchesUpOnSignatures())
	switch {
	case mustSearch && s.m.options.Frozen:
		return pinned, signaturesNotPinned(pinned.Need, mustVerify)
	case mustSearch && pinned.Local:
		pinned.Signer, err = cosign.Verify(ctx, s.puller, pinned, signers)
	case mustSearch:
		pinned, err = s.search(ctx, pinned, signers)
	case carries && !pinned.Local:
		s.m.reportRecorded(pinned.Ref)
	}
	if !carries {
		pinned = pinned.WithoutAttachments()
	}
	return pinned, err
}

// search looks up an image's attachments, and checks that one of the signers, if there are any, has signed it.
func (s imageSignatures) search(
	ctx context.Context, pinned manifests.Artifact, signers []cosign.Signer,
) (manifests.Artifact, error) {
	pinned, omissions, err := s.puller.Attach(ctx, pinned)
	if err != nil {
		return pinned, err
	}
	if len(omissions) > 0 && s.m.spec.Images.CarriesSignatures() {
		client, done := s.m.pinning(pinned.Ref)
		details := pinned.Ref + ": " + strings.Join(omissions, ", ")
		client.Gaps.Add(gaps.Signatures.About(pinned.Reference().Registry, details))
		done()
	}
	if len(signers) == 0 {
		return pinned, nil
	}
	pinned.Signer, err = cosign.Verify(ctx, s.puller, pinned, signers)
	if errors.Is(err, fault.Mismatch) && len(omissions) > 0 {
		return pinned, fmt.Errorf("%s cannot be verified, as not all its signatures could be read: %s; "+
			"check the login for its registry", pinned.Ref, strings.Join(omissions, ", "))
	}
	return pinned, err
}

func signaturesNotPinned(need manifests.Need, mustVerify bool) error {
	message := need.Ref + " is to travel with its signatures, and the lock was made without them"
	if mustVerify {
		message = need.Ref + " is to be signed as images.verify says, and the lock does not record that"
	}
	return &NotPinnedError{Need: need, message: message + "; run `spraycan lock`"}
}

// catchesUpOnSignatures reports whether the images that stay pinned get their attachments now.
func (m *Mirror) catchesUpOnSignatures() bool {
	earlier := m.options.Earlier.Signatures
	return earlier == manifests.SignaturesOff || earlier == "" && m.options.Refresh
}

// signatureState returns [manifests.Lock.Signatures] for the new lock.
func (m *Mirror) signatureState() string {
	switch {
	case !m.spec.Images.CarriesSignatures():
		return manifests.SignaturesOff
	case m.options.Earlier == nil || m.catchesUpOnSignatures():
		return manifests.SignaturesCarried
	}
	return m.options.Earlier.Signatures
}

// checkVerifications reads the keys of images.verify, and warns of each entry that applies to no image.
func (m *Mirror) checkVerifications(needs []manifests.Need) error {
	for _, verification := range m.spec.Images.Verify {
		applies := func(need manifests.Need) bool {
			return need.Kind == manifests.KindImage && slices.Contains(m.spec.Images.Verifications(need), verification)
		}
		if !slices.ContainsFunc(needs, applies) {
			m.client.Log.Warnf("images.verify: %q checks nothing, as no image matches it, or an earlier entry "+
				"takes them; `spraycan plan` lists the images", verification.Ref)
		}
	}
	_, err := cosign.SignersOf(m.spec, m.spec.Images.Verify)
	return err
}
