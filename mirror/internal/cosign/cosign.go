// Package cosign has the cosign program check who signed an image.
package cosign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/spraycan/spraycan/bundle/attachment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/image"
)

// format is one of the ways in which cosign stores a signature.
type format struct {
	// suffix follows the image's fallback tag.
	suffix string
	flags  []string
}

// Each format is shown to cosign alone, as it ignores the older one if it finds the newer.
var formats = []format{
	{suffix: attachment.Signatures},
	{suffix: "", flags: []string{"--new-bundle-format=true"}},
}

// running lets one cosign run at a time, as they share a cache of Sigstore's roots.
var running sync.Mutex

// rejection is cosign's verdict that it found no signature by a signer.
type rejection struct{ error }

// Verify returns the first of the signers whose signature is among an image's attachments.
// If there is none, the error is a [fault.Mismatch].
func Verify(
	ctx context.Context, puller *image.Puller, pinned manifests.Artifact, signers []Signer,
) (manifests.Signer, error) {
	var names, verdicts []string
	for _, signer := range signers {
		names = append(names, signer.String())
		for _, f := range formats {
			err := f.verify(ctx, puller, pinned, signer)
			if err == nil {
				return signer.Signer, nil
			}
			if _, rejected := errors.AsType[rejection](err); rejected {
				verdicts = append(verdicts, "\n  "+err.Error())
			} else if !errors.Is(err, errNoSignature) {
				return manifests.Signer{}, fmt.Errorf("%s cannot be verified: %w", pinned.Ref, err)
			}
		}
	}
	wanted := strings.Join(names, " or ")
	if verdicts == nil && pinned.Local {
		return manifests.Signer{}, fault.Mismatch.Errorf("%s comes from this disk with no signature, "+
			"and images.verify asks for one by %s; save it with `cosign save`, or narrow that entry's ref",
			pinned.Ref, wanted)
	}
	if verdicts == nil {
		return manifests.Signer{}, fault.Mismatch.Errorf("%s has no signature, and images.verify asks for one by %s; "+
			"have it signed, or narrow that entry's ref", pinned.Ref, wanted)
	}
	return manifests.Signer{}, fault.Mismatch.Errorf("%s has no valid signature by %s; "+
		"check that entry of images.verify, and ask the image's maker who signs it%s",
		pinned.Ref, wanted, strings.Join(verdicts, ""))
}

var errNoSignature = errors.New("no signature in this format")

func (f format) verify(ctx context.Context, puller *image.Puller, pinned manifests.Artifact, signer Signer) error {
	tag := attachment.FallbackTag(pinned.Digest) + f.suffix
	pinned.Parts = slices.DeleteFunc(slices.Clone(pinned.Parts), func(p manifests.Part) bool {
		return p.Tag != "" && p.Tag != tag
	})
	if !slices.ContainsFunc(pinned.Parts, func(p manifests.Part) bool { return p.Tag == tag }) {
		return errNoSignature
	}
	dir, err := os.MkdirTemp("", "spraycan-cosign-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	flags, err := signer.flags(dir)
	if err != nil {
		return err
	}
	relay, err := puller.StartRelay(ctx, pinned)
	if err != nil {
		return err
	}
	verdict := run(ctx, dir, slices.Concat([]string{"verify"}, flags, f.flags, []string{relay.Reference}))
	if err := relay.Close(); err != nil {
		return err
	}
	return verdict
}

// run runs cosign with an empty directory for its Docker config, so that it gives the relay no login.
func run(ctx context.Context, dir string, args []string) error {
	running.Lock()
	defer running.Unlock()
	command := exec.CommandContext(ctx, "cosign", args...)
	// cosign takes any flag from a variable, and these would send it elsewhere or weaken the check.
	command.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "COSIGN_") })
	command.Env = append(command.Env, "DOCKER_CONFIG="+dir)
	var output strings.Builder
	command.Stderr = &output
	err := command.Run()
	exit, hasExited := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return fault.Usage.Errorf("images.verify needs cosign; install it, and put it on PATH")
	case !hasExited:
		return err
	case !exit.Exited():
		return fmt.Errorf("cosign: %w", err)
	}
	return explain(output.String())
}

// explain reads why cosign failed. Its exit status is the same for a wrong signature and for other faults.
func explain(output string) error {
	_, cause, found := strings.Cut(output, "Error: ")
	if !found {
		cause = output
	}
	cause, _, _ = strings.Cut(cause, "error during command execution")
	cause = fmt.Sprintf("%.400s", text.Printable(strings.Join(strings.Fields(cause), " ")))
	switch {
	case strings.Contains(cause, "unknown flag"):
		return fmt.Errorf("this cosign is too old for the image's signatures; install cosign 3 (%s)", cause)
	case strings.Contains(output, "Could not fetch trusted_root.json"),
		strings.Contains(cause, "updating local metadata"):
		return fmt.Errorf("cosign could not get Sigstore's roots of trust; "+
			"check its network with `cosign initialize` (%s)", cause)
	}
	return rejection{errors.New("cosign: " + cause)}
}
