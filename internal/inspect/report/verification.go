package report

import (
	"fmt"
	"io"

	"github.com/spraycan/spraycan/internal/text"
)

// Verification is the output of `verify --json`.
type Verification struct {
	// Bundle is like "prod/3".
	Bundle string `json:"bundle"`
	// Signer is the fingerprint of the key.
	Signer string `json:"signer"`
	// Base has the bundles that a delta needs on the site.
	Base []string `json:"base"`
	// Patches were checked only as stored.
	Patches []string `json:"patches"`
}

// Verification describes a bundle that was read with a key. Its lists are never null in JSON.
func (t *Transfer) Verification() Verification {
	v := Verification{Bundle: t.ID(), Signer: t.Signer, Base: []string{}, Patches: []string{}}
	if t.Base != nil {
		v.Base = append(v.Base, t.Base.Bundles...)
	}
	v.Patches = append(v.Patches, t.Patches()...)
	return v
}

// WriteVerification is [Transfer.Verification] for people.
func (t *Transfer) WriteVerification(w io.Writer) error {
	message := fmt.Sprintf("%s is whole, and signed by %s\n", text.Printable(t.Describe()), t.Signer)
	patches := t.Patches()
	if len(patches) > 0 {
		message += "These are patches, and were checked only as stored; install checks what they make of the base:\n"
	}
	for _, name := range patches {
		message += "  " + text.Printable(name) + "\n"
	}
	_, err := io.WriteString(w, message)
	return err
}
