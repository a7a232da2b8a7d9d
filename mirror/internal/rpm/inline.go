package rpm

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/keyring"
)

// The Ref of an artifact that the lock holds whole begins with one of these.
const (
	refKey      = "rpm-key:"
	refModule   = "rpm-module:"
	refDefaults = "rpm-module-defaults:"
)

func inline(ref, name, version, content string, r reason) manifests.Artifact {
	return manifests.Artifact{
		Need: manifests.Need{Ref: ref, Origin: r.origin, Why: r.why},
		Blob: store.Describe([]byte(content)), Name: name, Version: version, Metadata: content,
	}
}

func (m *module) artifact(r reason) manifests.Artifact {
	d := m.Data
	if m.Document == documentDefaults {
		return inline(refDefaults+d.Module, "module-defaults("+d.Module+")", d.Stream, m.text, r)
	}
	ref := refModule + strings.Join([]string{m.stream(), d.Version, d.Context, d.Arch}, ":")
	return inline(ref, "module("+m.stream()+")", d.Version, m.text, r)
}

// keyArtifacts gives each key an armored block of its own, as rpm imports only the first of a block.
func keyArtifacts(keys keyring.Keyring, r reason) ([]manifests.Artifact, error) {
	var artifacts []manifests.Artifact
	for _, key := range keys {
		// Red Hat's file has a version 6 key too, at which gpg, and so dnf, gives up on the whole file.
		if key.PrimaryKey.Version > 4 {
			continue
		}
		// The library writes user IDs in random order, and one is enough.
		single := *key
		if names := slices.Sorted(maps.Keys(key.Identities)); len(names) > 1 {
			single.Identities = map[string]*openpgp.Identity{names[0]: key.Identities[names[0]]}
		}
		var out strings.Builder
		w, err := armor.EncodeWithChecksumOption(&out, openpgp.PublicKeyType, nil, true)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(single.Serialize(w), w.Close()); err != nil {
			return nil, err
		}
		fingerprint := fmt.Sprintf("%X", key.PrimaryKey.Fingerprint)
		artifacts = append(artifacts, inline(refKey+fingerprint, "gpg-pubkey", fingerprint, out.String()+"\n", r))
	}
	return artifacts, nil
}
